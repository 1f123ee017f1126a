/* Calls the plain and the marked build of each program on the same data, and compares every byte.
 * Prints "NAME CASE VERDICT" for each case of each program. HARNESS_SECONDS_PER_CALL limits
 * the processor time of a call. */
#include "harness.h"
#include "preempt.h"

#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

enum {
  bufferBytes = 1 << 26,
  dataSets = 3,
  /* More than stress mode has variants, so that each meets every data set and placement. */
  callsPerPlacement = 17,
  mostTicks = 2000000,
  /* Not zero, so that clearing it shows. */
  errnoBeforeCall = EXDEV,
  /* What `fail` escapes with, in place of a signal. */
  failed = -1,
};

/* The bytes from `low` to `high` of its origin are those that the probe build touched. */
struct Buffer {
  enum Element element;
  long low, high;
  int written;
  int readAsBytes;        /* An array of bytes lies in this one. */
  char *probed, *guarded; /* The middles of two reserved ranges. */
  char *origin, *pages;
  size_t pageBytes;
  char *before, *expected;
};

static struct Buffer buffers[maxArrays];
static int dataSet;
static long ticks, secondsPerCall = 10;
static int realsMayDiffer;
static _Thread_local sigjmp_buf escape;
static _Thread_local int mayEscape;
static _Thread_local u64 reports;

static int widthOf(enum Element element) {
  static const int widths[] = {1, 1, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 4};
  return widths[element];
}

static u64 scramble(u64 bits) {
  for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 29) * 0x9e3779b97f4a7c15U + 1;
  return bits ^ bits >> 32;
}

/* Data set 0 is tame. Set 1 has few values, so that there are ties. Set 2 has extremes. */
static f64 realFrom(u64 bits, f64 denormal) {
  const f64 extremes[] = {__builtin_nan(""), __builtin_inf(), -__builtin_inf(), -0.0, 0, 3e38,
                          denormal,          -denormal};
  if (dataSet == 1) return (f64)(bits % 7) / 2 - 1;
  if (dataSet == 2 && bits % 16 == 0) return extremes[bits / 16 % 8];
  return (f64)(bits >> 11) / 0x1p52 - 0.9;
}

static void fillCell(int buffer, long offset) {
  const enum Element element = buffers[buffer].element;
  const u64 bits = scramble((u64)offset * 64 + (u64)buffer * dataSets + (u64)dataSet);
  char* cell = buffers[buffer].probed + offset;
  i64 integer = dataSet == 1 ? (i64)(bits % 4) : (i64)(bits % 201) - 100;
  if (dataSet == 2 && bits % 16 == 0) integer = (i64)scramble(bits);
  if (element == is_b8) integer = (i64)(bits % 2);
  if (element == is_subscript) integer = (i64)(bits % 7);
  if (element == is_f32)
    *(f32*)cell = (f32)realFrom(bits, 1e-41);
  else if (element == is_f64)
    *(f64*)cell = realFrom(bits, 1e-310);
  else
    memcpy(cell, &integer, (size_t)widthOf(element));
}

static void extend(int index, long low, long high) {
  struct Buffer* buffer = &buffers[index];
  const int width = widthOf(buffer->element);
  while (buffer->low > low) fillCell(index, buffer->low -= width);
  for (; buffer->high < high; buffer->high += width) fillCell(index, buffer->high);
}

static int isNan(enum Element element, const void* cell) {
  return (element == is_f32 && __builtin_isnan(*(const f32*)cell)) ||
         (element == is_f64 && __builtin_isnan(*(const f64*)cell));
}

/* The bytes of a NaN may differ between builds. */
static int exposesNan(const struct Buffer* buffer, long low, long high) {
  const long width = widthOf(buffer->element);
  for (long offset = low & -width; buffer->readAsBytes && offset < high; offset += width)
    if (offset < buffer->high && isNan(buffer->element, buffer->probed + offset)) return 1;
  return 0;
}

/* Extends the buffer that the bytes lie in, and returns it. */
static struct Buffer* bufferWith(const void* address, int bytes) {
  for (int index = 0; index < maxArrays; ++index) {
    const long offset = (long)((uintptr_t)address - (uintptr_t)buffers[index].probed);
    if (offset < -bufferBytes / 16 || offset > bufferBytes / 16) continue;
    if (bytes < 0 || bytes > bufferBytes / 16) break;
    extend(index, offset, offset + bytes);
    return &buffers[index];
  }
  __builtin_trap();
}

void provide(const void* address, int bytes) { bufferWith(address, bytes); }

void* touch(const void* address, int bytes, int writes) {
  struct Buffer* buffer = bufferWith(address, bytes);
  const long first = (const char*)address - buffer->probed, width = widthOf(buffer->element);
  if (bytes && exposesNan(buffer, first, first + bytes)) __builtin_trap();
  for (long offset = first & -width; offset < first + bytes; offset += width)
    if (races(buffer->probed + offset, writes)) __builtin_trap();
  buffer->written |= writes;
  return (void*)address;
}

i64 within(i64 subscript, i64 extent) {
  if (subscript < 0 || subscript >= extent) __builtin_trap();
  return subscript;
}

void tick(void) {
  if (++ticks > mostTicks) __builtin_trap();
}

void opaque(void) {}

void report(i64 code) { reports = scramble(reports + (u64)code); }

void fail(void) { siglongjmp(escape, failed); }

void pointAtRows(void** rows, int count, void* first, i64 pitch) {
  for (int row = 0; row < count; ++row) rows[row] = (void*)((intptr_t)first + row * pitch);
}

static void onSignal(int number, siginfo_t* information, void* context) {
  if (number == SIGSEGV && preemptIfStoreTo(information->si_addr)) return;
  if (mayEscape) siglongjmp(escape, number);
  _exit(128 + number);
}

static void setTimer(long seconds) {
  setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_sec = seconds}, NULL);
}

/* Returns the signal that ended the call, or 0. The last two integer results are the reports
 * and errno. */
static int attempt(Entry* entry, struct Call* call) {
  const int caught = sigsetjmp(escape, 0);
  mayEscape = !caught;
  if (caught && caught != failed) return caught;
  if (!caught) {
    errno = errnoBeforeCall;
    reports = 0;
    entry(call);
  }
  call->integers[maxResults - 2] = (i64)reports;
  /* Which of the two comes last is not promised. */
  if (mathSetsErrno && !realsMayDiffer)
    call->integers[maxResults - 1] = errno == ERANGE ? EDOM : errno;
  mayEscape = 0;
  return 0;
}

static struct Call callFor(const struct Case* shape, int thread) {
  struct Call call = {.factor = 0.3 + dataSet / 7.0, .thread = thread};
  memcpy(call.sizes, shape->sizes, sizeof call.sizes);
  for (int array = 0; array < maxArrays; ++array) {
    const struct Buffer* buffer = &buffers[shape->buffers[array]];
    call.arrays[array] =
        buffer->origin + (long)shape->offsets[array] * widthOf(buffers[array].element);
  }
  return call;
}

static int isDefined(const struct Program* program, const struct Case* shape) {
  for (int index = 0; index < maxArrays; ++index) {
    struct Buffer* buffer = &buffers[index];
    buffer->element = program->elements[index];
    buffer->low = buffer->high = buffer->written = buffer->readAsBytes = 0;
    buffer->origin = buffer->probed;
  }
  for (int array = 0; array < maxArrays; ++array)
    buffers[shape->buffers[array]].readAsBytes |= program->elements[array] == is_u8;
  struct Call call = callFor(shape, 0);
  for (int array = 0; array < maxArrays; ++array) {
    /* An offset that was measured on a runaway call is out of reach. */
    if (labs((long)shape->offsets[array] * widthOf(buffers[array].element)) > bufferBytes / 16)
      return 0;
    provide(call.arrays[array], 0);
  }
  ticks = 0;
  if (program->threaded) beginActors();
  int caught = 0;
  for (int thread = 0; thread <= program->threaded && !caught; ++thread) {
    nextActor();
    call = callFor(shape, thread);
    caught = attempt(program->probe, &call);
  }
  endActors();
  return !caught;
}

static struct Case withEdgesMeasured(const struct Program* program, struct Case shape) {
  dataSet = 0;
  for (int array = 0; array < maxArrays; ++array) {
    const int edge = shape.offsets[array];
    if (edge != touchesEnd && edge != touchesStart) continue;
    struct Case apart = shape;
    apart.buffers[array] = array;
    apart.offsets[array] = 0;
    isDefined(program, &apart);
    const struct Buffer *own = &buffers[array], *other = &buffers[shape.buffers[array]];
    const long bytes = edge == touchesEnd ? other->high - own->low : other->low - own->high;
    shape.offsets[array] = (int)(bytes / widthOf(own->element)) + (edge == touchesEnd ? -1 : 1);
  }
  return shape;
}

/* Lays the touched bytes against an inaccessible page, and write-protects them if only read. */
static void place(int index, int atEnd) {
  struct Buffer* buffer = &buffers[index];
  const size_t page = (size_t)getpagesize(), bytes = (size_t)(buffer->high - buffer->low);
  if (buffer->pageBytes) mprotect(buffer->pages, buffer->pageBytes, PROT_NONE);
  buffer->pages = buffer->guarded;
  buffer->pageBytes = (bytes + page - 1) / page * page;
  buffer->origin = buffer->pages + (atEnd ? buffer->pageBytes - bytes : 0) - buffer->low;
  if (bytes == 0) return;
  mprotect(buffer->pages, buffer->pageBytes, PROT_READ | PROT_WRITE);
  memset(buffer->pages, 0x5a, buffer->pageBytes);
  for (long offset = buffer->low; offset < buffer->high; offset += widthOf(buffer->element))
    fillCell(index, offset);
  memcpy(buffer->origin + buffer->low, buffer->probed + buffer->low, bytes);
  memcpy(buffer->before, buffer->pages, buffer->pageBytes);
  if (!buffer->written) mprotect(buffer->pages, buffer->pageBytes, PROT_READ);
}

static int sameCells(enum Element element, const void* left, const void* right, size_t bytes) {
  if (realsMayDiffer && (element == is_f32 || element == is_f64)) return 1;
  if (memcmp(left, right, bytes) == 0) return 1;
  const size_t width = (size_t)widthOf(element);
  for (const char *a = left, *b = right; a < (const char*)left + bytes; a += width, b += width) {
    if (isNan(element, a) && isNan(element, b)) continue;
    if (memcmp(a, b, width) != 0) return 0;
  }
  return 1;
}

/* One thread's call, and the signal that ended it. */
struct Run {
  Entry* entry;
  struct Call call;
  int caught;
};

static void* perform(void* argument) {
  struct Run* run = argument;
  run->caught = attempt(run->entry, &run->call);
  return NULL;
}

/* The round decides which thread starts, and at its first store to which buffer the other runs. */
static void performTogether(struct Run runs[2], int round) {
  struct Buffer* written[maxArrays];
  int count = 0;
  for (struct Buffer* buffer = buffers; buffer < buffers + maxArrays; ++buffer)
    if (buffer->written) written[count++] = buffer;
  const u64 choice = scramble((u64)round);
  const struct Buffer* watched = count ? written[choice / 2 % (u64)count] : NULL;
  preemptAtFirstStore(watched ? watched->pages : NULL, watched ? watched->pageBytes : 0, perform,
                      &runs[1 - choice % 2]);
  perform(&runs[choice % 2]);
  endPreemption();
}

static const char* compareOnce(const struct Program* program, const struct Case* shape,
                               const struct Call plain[2], int round) {
  for (struct Buffer* buffer = buffers; buffer < buffers + maxArrays; ++buffer)
    if (buffer->written) memcpy(buffer->pages, buffer->before, buffer->pageBytes);
  struct Run runs[2] = {{program->marked, callFor(shape, 0)}, {program->marked, callFor(shape, 1)}};
  if (program->threaded)
    performTogether(runs, round);
  else
    perform(&runs[0]);
  for (const struct Run* run = runs; run < runs + 2; ++run)
    if (run->caught) return run->caught == SIGVTALRM ? "hang" : "crash";
  for (const struct Buffer* buffer = buffers; buffer < buffers + maxArrays; ++buffer)
    if (buffer->written &&
        !sameCells(buffer->element, buffer->pages, buffer->expected, buffer->pageBytes))
      return "mismatch in an array";
  for (int thread = 0; thread <= program->threaded; ++thread) {
    const struct Call* call = &runs[thread].call;
    if (!sameCells(is_f64, call->reals, plain[thread].reals, sizeof call->reals) ||
        !sameCells(is_i64, call->integers, plain[thread].integers, sizeof call->integers))
      return "mismatch in a result";
  }
  return NULL;
}

static const char* compare(const struct Program* program, const struct Case* shape) {
  int defined = 0, compared = 0, round = 0;
  for (dataSet = 0; dataSet < dataSets; ++dataSet) {
    setTimer(secondsPerCall);
    if (!isDefined(program, shape)) continue;
    defined = 1;
    for (int atEnd = 0; atEnd < 2; ++atEnd) {
      for (int index = 0; index < maxArrays; ++index) place(index, atEnd);
      struct Call plain[2] = {callFor(shape, 0), callFor(shape, 1)};
      /* The plain compiler may itself read ahead, or store what was there. */
      if (attempt(program->plain, &plain[0])) continue;
      if (program->threaded && attempt(program->plain, &plain[1])) continue;
      for (struct Buffer* buffer = buffers; buffer < buffers + maxArrays; ++buffer)
        memcpy(buffer->expected, buffer->pages, buffer->pageBytes);
      for (int call = 0; call < callsPerPlacement; ++call) {
        setTimer(secondsPerCall);
        const char* fault = compareOnce(program, shape, plain, round++);
        if (fault) return fault;
      }
      compared = 1;
    }
  }
  if (shape->filler) return "filler";
  if (compared) return "same";
  return defined ? "plain crashed" : "undefined";
}

static char* reserve(int protection) {
  char* start =
      mmap(NULL, bufferBytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) abort();
  return start + bufferBytes / 2;
}

int main(int count, char** names) {
  const char *seconds = getenv("HARNESS_SECONDS_PER_CALL"), *arithmetic = getenv("LOOPSWAP_FP");
  if (seconds) secondsPerCall = atol(seconds);
  realsMayDiffer = arithmetic && !strcmp(arithmetic, "fast");
  for (struct Buffer* buffer = buffers; buffer < buffers + maxArrays; ++buffer) {
    buffer->probed = reserve(PROT_READ | PROT_WRITE);
    buffer->before = reserve(PROT_READ | PROT_WRITE);
    buffer->expected = reserve(PROT_READ | PROT_WRITE);
    buffer->pages = buffer->guarded = reserve(PROT_NONE);
  }
  const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGVTALRM};
  for (size_t index = 0; index < sizeof signals / sizeof *signals; ++index)
    sigaction(signals[index],
              &(struct sigaction){.sa_sigaction = onSignal, .sa_flags = SA_NODEFER | SA_SIGINFO},
              NULL);
  setlinebuf(stdout);

  for (const struct Program* const* program = programs; *program; ++program) {
    int wanted = count == 1;
    for (int index = 1; index < count; ++index) wanted |= !strcmp(names[index], (*program)->name);
    for (int index = 0; wanted && index < (*program)->caseCount; ++index) {
      const struct Case shape = withEdgesMeasured(*program, (*program)->cases[index]);
      printf("%s %d %s\n", (*program)->name, index, compare(*program, &shape));
    }
  }
  setTimer(0);
  return 0;
}
