/* Tells the probe build whether code that may run at the same time has a data race. The actors are
 * the threads of a call, or the iterations of a simd loop. The probe runs them one after another.
 */
#include "harness.h"

enum { slotCount = 1 << 18 };

/* Actors are numbered from the start of the process, so a slot that only earlier ones have used
 * counts as free. */
static struct Slot {
  const void* cell;
  u64 firstActor;
  int written;
} slots[slotCount];

static u64 firstActor, actor;
static int concurrent, usedSlots;

void beginActors(void) {
  firstActor = ++actor;
  usedSlots = 0;
  concurrent = 1;
}

void nextActor(void) { ++actor; }

void endActors(void) { concurrent = 0; }

int races(const void* cell, int writes) {
  if (!concurrent) return 0;
  u64 index = (uintptr_t)cell * 0x9e3779b97f4a7c15U >> 32;
  while (slots[index % slotCount].firstActor >= firstActor && slots[index % slotCount].cell != cell)
    ++index;
  struct Slot* slot = &slots[index % slotCount];
  if (slot->firstActor < firstActor) {
    /* A call that touches too many cells to tell is dropped like one that races. */
    if (++usedSlots > slotCount / 2) return 1;
    *slot = (struct Slot){.cell = cell, .firstActor = actor};
  }
  slot->written |= writes;
  return slot->written && slot->firstActor != actor;
}
