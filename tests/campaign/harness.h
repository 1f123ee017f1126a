/* What generated programs share with the harness. Each is compiled three times, with BUILD set to
 * plain, marked or probe. The probe build runs first, to learn which bytes a call touches and that
 * its behaviour is defined. */
#ifndef LOOPSWAP_TESTS_HARNESS_H
#define LOOPSWAP_TESTS_HARNESS_H

#include <stdint.h>

typedef _Bool b8;
typedef int8_t i8;
typedef uint8_t u8;
typedef int16_t i16;
typedef uint16_t u16;
typedef int32_t i32;
typedef uint32_t u32;
typedef int64_t i64;
typedef uint64_t u64;
typedef float f32;
typedef double f64;

f64 sqrt(f64), fabs(f64), floor(f64), sin(f64), fmax(f64, f64);
f64 copysign(f64, f64), fmod(f64, f64), pow(f64, f64), exp(f64), log(f64), cos(f64);
f32 sqrtf(f32), fabsf(f32), floorf(f32), sinf(f32), fmaxf(f32, f32);
f32 copysignf(f32, f32), fmodf(f32, f32), powf(f32, f32), expf(f32), logf(f32), cosf(f32);
f64 frexp(f64, int*);
f32 frexpf(f32, int*);
void sincos(f64, f64*, f64*), sincosf(f32, f32*, f32*);

enum { maxArrays = 8, maxSizes = 4, maxResults = 32, maxCases = 16 };

/* A subscript is an i32 that holds a small number which is not negative. */
enum Element {
  is_none,
  is_b8,
  is_i8,
  is_u8,
  is_i16,
  is_u16,
  is_i32,
  is_u32,
  is_i64,
  is_u64,
  is_f32,
  is_f64,
  is_subscript
};

struct Call {
  void* arrays[maxArrays];
  i64 sizes[maxSizes];
  f64 factor;
  f64 reals[maxResults];
  i64 integers[maxResults];
  i32 thread;
};

/* As an offset: the two arrays share only the last, or the first, element of the other one. */
enum { touchesEnd = 1 << 20, touchesStart = -touchesEnd };

/* Array i starts offsets[i] of its own elements into the buffer of array buffers[i]. A filler only
 * uses up a shape. */
struct Case {
  i64 sizes[maxSizes];
  int buffers[maxArrays];
  int offsets[maxArrays];
  int filler;
};

typedef void Entry(struct Call* call);

struct Program {
  const char* name;
  Entry *probe, *plain, *marked;
  enum Element elements[maxArrays];
  int caseCount;
  struct Case cases[maxCases];
  /* Threads 0 and 1 both call it, at the same time and on the same arrays. */
  int threaded;
};

/* Ends with a null. */
extern const struct Program* const programs[];
extern const int mathSetsErrno;

static const f64 weights[] = {0.25, -1.5, 0, 3, 0.1};
static const i32 steps[] = {1, 0, 3, 2, 1};

/* A call that the compiler cannot see into. */
void opaque(void);
/* The codes of a call's reports, in their order, are one of its results. */
void report(i64 code);
/* Ends the call, whose results are then what they were at that point. */
_Noreturn void fail(void);
void pointAtRows(void** rows, int count, void* first, i64 pitch);

void* touch(const void* address, int bytes, int writes);
/* Makes the bytes exist, without an access to them. */
void provide(const void* address, int bytes);
i64 within(i64 subscript, i64 extent);
void tick(void);

/* See races.c. */
void beginActors(void), nextActor(void), endActors(void);
int races(const void* cell, int writes);

#define JOIN_(name, build) name##_##build
#define JOIN(name, build) JOIN_(name, build)
#define ENTRY(name) JOIN(name, BUILD)
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CHOOSE(a, relation, b)                                                                     \
  ({                                                                                               \
    __auto_type x = (a);                                                                           \
    __auto_type y = (b);                                                                           \
    x relation y ? x : y;                                                                          \
  })
#define TRUNCATED(real)                                                                            \
  ({                                                                                               \
    __auto_type x = (real);                                                                        \
    x > -100 && x < 100 ? (i32)x : 0;                                                              \
  })
#define CONVERTED(type, real, low, high)                                                           \
  ({                                                                                               \
    __auto_type x = (real);                                                                        \
    x > low&& x < high ? (type)x : 0;                                                              \
  })
#define NOT_NAN(real)                                                                              \
  ({                                                                                               \
    __auto_type x = (real);                                                                        \
    x == x ? x : 1;                                                                                \
  })

#ifdef __x86_64__
#define WITH_FMA __attribute__((target("avx2,fma")))
#define CLONED_WITH_FMA __attribute__((target_clones("fma", "default")))
#define BEGIN_FMA _Pragma("clang attribute push(WITH_FMA, apply_to = function)")
#define END_FMA _Pragma("clang attribute pop")
#else
#define WITH_FMA
#define CLONED_WITH_FMA
#define BEGIN_FMA
#define END_FMA
#endif

/* Under -march=native, this still gives a helper another target than its caller's. */
#ifdef __FMA__
#define WITHOUT_FMA __attribute__((target("no-fma")))
#else
#define WITHOUT_FMA
#endif

#ifdef PROBING
#ifdef __NO_MATH_ERRNO__
const int mathSetsErrno = 0;
#else
const int mathSetsErrno = 1;
#endif
#define EXISTS(pointer, count) provide(pointer, (count) * sizeof *(pointer));
#define BEGIN_LANES beginActors();
#define NEXT_LANE nextActor();
#define END_LANES endActors();
#define R(cell) (*(__typeof__(cell)*)touch(&(cell), sizeof(cell), 0))
#define W(cell) (*(__typeof__(cell)*)touch(&(cell), sizeof(cell), 1))
#define IN(subscript, extent) within(subscript, extent)
#define TICK tick();
#define SPAN(cell, count, writes) touch(&(cell), (int)((count) * sizeof(cell)), writes)
#else
#define EXISTS(pointer, count)
#define BEGIN_LANES
#define NEXT_LANE
#define END_LANES
#define R(cell) cell
#define W(cell) cell
#define IN(subscript, extent) (subscript)
#define TICK
#define SPAN(cell, count, writes) &(cell)
#endif

#endif
