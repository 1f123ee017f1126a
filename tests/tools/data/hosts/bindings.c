// Prints each of the runtime's imports that is bound to this program. `slots.h` lists them, with
// their offsets in the library. Every function that the runtime imports is a trap here, `malloc`
// among them, so this can use little of libc.
#include <link.h>
#include <loopswap/loopswap.h>

extern char __executable_start, _end;
long __write(int descriptor, const void* bytes, size_t count);

#define PRINT(text) __write(1, text "\n", sizeof text)
#define SLOT(name, offset)                                                                         \
  if (isOurs(*(char**)(runtime + offset))) PRINT(#name);

static int isOurs(const char* address) { return address >= &__executable_start && address < &_end; }

int main(void) {
  const size_t function = (size_t)loopswap_version;
  size_t runtime = 0;
  for (const struct link_map* map = _r_debug.r_map; map; map = map->l_next)
    if (map->l_addr < function && function < (size_t)map->l_ld) runtime = map->l_addr;
#include "slots.h"
  PRINT("ok");
}
