/* Steers and inspects the runtime from inside an application, and compiles kernels at run time.
 * None of it is needed to be tuned. Any thread may call any function, but not from a signal
 * handler. None changes errno or is a cancellation point. Callbacks must return normally. */
#ifndef LOOPSWAP_LOOPSWAP_H
#define LOOPSWAP_LOOPSWAP_H

#include "kernel.h"

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Later releases may add codes. All but LOOPSWAP_OK are failures. */
typedef int32_t loopswap_status;
enum {
  LOOPSWAP_OK = 0,
  LOOPSWAP_BAD_ARGUMENT = 1,
  LOOPSWAP_WRONG_ORDER = 2,
  /* In a forked child, once the process has begun to exit, or after tuning has failed. */
  LOOPSWAP_STOPPED = 3,
  LOOPSWAP_TIMED_OUT = 4,
  LOOPSWAP_FAILED = 5,
  LOOPSWAP_COMPILE_ERROR = 6
};

/* Why this thread's last failed call failed. Never null; valid until its next failed call. */
const char* loopswap_last_error(void);

/* The release of the library that is loaded, as "MAJOR.MINOR.PATCH". */
const char* loopswap_version(void);

/* Steering. With LOOPSWAP_MODE=off, all but loopswap_configure succeed and do nothing. */

/* Overrides a variable, as in ("LOOPSWAP_FP", "fast"). It must come before any kernel runs, and
 * before the other steering functions, loopswap_on_swap and loopswap_list_variants. */
loopswap_status loopswap_configure(const char* name, const char* value);

/* While paused, no variant is compiled or tried, and the best so far keep running. Pauses nest.
 * To freeze is to pause for good. */
loopswap_status loopswap_pause(void);
loopswap_status loopswap_resume(void);
loopswap_status loopswap_freeze(void);

/* Succeeds once every shape that is hot has its winner. Tuning needs calls, so either other
 * threads must be running the kernels, or pass 0 between calls to ask without waiting. */
loopswap_status loopswap_wait_settled(double seconds);

/* Makes a kernel's region at `line`, or all its outermost nests if that is 0, run this schedule.
 * The region must be one that loopswap_list_regions gives. A schedule that is malformed or illegal
 * is reported on standard error when it is compiled, and is not run. */
loopswap_status loopswap_pin(const char* kernel, uint32_t line, const char* schedule);

/* Notes in the trace that the program's behaviour changes here, and reopens finished searches. */
loopswap_status loopswap_mark_phase(const char* name);
loopswap_status loopswap_flush_trace(void);

/* Inspection. The library makes these structs, which last only for the callback. Later releases may
 * append fields to those that begin with `size`, the struct's size in the library that is loaded.
 */

typedef struct loopswap_region_info {
  size_t size;
  const char* kernel;
  const char* file;
  uint32_t line;
  uint32_t loop_depth;
} loopswap_region_info;

typedef struct loopswap_misses {
  const char* level;
  double predicted; /* Per call. Negative if unknown. */
  double measured;  /* Likewise. */
} loopswap_misses;

typedef struct loopswap_variant_info {
  size_t size;
  const char* kernel;
  const char* file;
  uint32_t line;
  uint32_t region; /* These three are the trace's numbers. */
  uint32_t shape;
  uint32_t variant; /* 0 is the original. */
  const char* schedule;
  uint32_t vector_width;
  int32_t is_winner;
  uint64_t calls;
  double predicted_ns;     /* 0 if unknown. */
  double median_ns;        /* Likewise. */
  const char* miss_source; /* "hardware", "simulated" or "unavailable". */
  const loopswap_misses* misses;
  size_t level_count;
} loopswap_variant_info;

typedef struct loopswap_swap_info {
  size_t size;
  const char* kernel;
  const char* file;
  uint32_t line;
  uint64_t call;
  const char* schedule;
} loopswap_swap_info;

typedef void (*loopswap_region_callback)(const loopswap_region_info* region, void* user);
typedef void (*loopswap_variant_callback)(const loopswap_variant_info* variant, void* user);
typedef void (*loopswap_swap_callback)(const loopswap_swap_info* swap, void* user);

/* Calls back on this thread for each region of the code that is loaded, whether or not it ran. */
loopswap_status loopswap_list_regions(loopswap_region_callback callback, void* user);

/* Calls back on this thread for each variant of each shape that has been tuned. */
loopswap_status loopswap_list_variants(loopswap_variant_callback callback, void* user);

/* `callback` runs on the runtime's thread after each swap, and tuning waits for it. It may be null.
 * It replaces any earlier one, and this waits for a call of that one to end. */
loopswap_status loopswap_on_swap(loopswap_swap_callback callback, void* user);

/* Kernels made at run time. These work in every mode, whichever compiler built the caller. */

typedef int32_t loopswap_language;
enum { LOOPSWAP_LANGUAGE_C = 1, LOOPSWAP_LANGUAGE_LLVM = 2 /* IR as text, or bitcode. */ };

typedef struct loopswap_module loopswap_module;
/* To be cast to the function's real type. */
typedef void (*loopswap_function)(void);

/* Compiles `code` in another process and loads it. Its loops are then tuned like any others.
 * `options` may be null, or clang's and loopswap-cc's, which follow "-O3 -march=native" and are
 * split at spaces outside quotes. On LOOPSWAP_COMPILE_ERROR, the last error is the compiler's text.
 * On any failure, `*module` is null. */
loopswap_status loopswap_compile(loopswap_language language, const void* code, size_t bytes,
                                 const char* options, loopswap_module** module);

/* Finds a function that the module defines and exports. `signature`, unless null, must be the
 * function's, as in "void(i32, f64*, void*)". The types are void, i1, i8, i16, i32, i64, f32, f64
 * and pointers to them; void* matches any pointer. On any failure, `*function` is null. */
loopswap_status loopswap_find_function(loopswap_module* module, const char* name,
                                       const char* signature, loopswap_function* function);

/* Unloads a module, or does nothing if it is null. None of its functions may be running, or be
 * called afterwards. They may still be in the middle of being tuned. */
loopswap_status loopswap_release(loopswap_module* module);

#ifdef __cplusplus
}
#endif

#endif
