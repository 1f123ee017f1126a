/* Steers and inspects the runtime from inside an application. None of it is needed to be tuned.
 * Any thread may call any function, but not from a signal handler. With LOOPSWAP_MODE=off, the
 * functions succeed and do nothing. */
#ifndef LOOPSWAP_LOOPSWAP_H
#define LOOPSWAP_LOOPSWAP_H

#include "kernel.h"

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum loopswap_status {
  LOOPSWAP_OK = 0,
  LOOPSWAP_BAD_ARGUMENT = 1,
  LOOPSWAP_WRONG_ORDER = 2,
  /* In a forked child, or once the process has begun to exit. */
  LOOPSWAP_STOPPED = 3,
  LOOPSWAP_TIMED_OUT = 4,
  LOOPSWAP_FAILED = 5
} loopswap_status;

/* Why this thread's last failed call failed. Never null. */
const char* loopswap_last_error(void);

/* Overrides a variable, as in ("LOOPSWAP_FP", "fast"). It must come before any kernel runs and
 * before the functions below. */
loopswap_status loopswap_configure(const char* name, const char* value);

/* While paused, nothing is compiled or tried, and the best variants so far keep running. Pauses
 * nest. To freeze is to pause for good. */
loopswap_status loopswap_pause(void);
loopswap_status loopswap_resume(void);
loopswap_status loopswap_freeze(void);

/* Succeeds once every shape that is being tuned has its winner. Tuning needs calls, so either
 * other threads must be running the kernels, or pass 0 between calls to ask without waiting. */
loopswap_status loopswap_wait_settled(double seconds);

/* Makes a kernel's region at `line`, or all its regions if that is 0, run this schedule. An
 * illegal schedule is reported on standard error when it is compiled, and is not run. */
loopswap_status loopswap_pin(const char* kernel, uint32_t line, const char* schedule);

/* Notes in the trace that the program's behaviour changes here, and reopens finished searches. */
loopswap_status loopswap_mark_phase(const char* name);
loopswap_status loopswap_flush_trace(void);

/* Later releases may append fields to loopswap_swap and loopswap_variant_info. Their pointers last
 * only for the callback. */
typedef struct loopswap_swap {
  const char* kernel;
  const char* file;
  uint32_t line;
  uint64_t call;
  const char* schedule;
} loopswap_swap;

typedef struct loopswap_misses {
  const char* level;
  double predicted; /* Per call. Negative if unknown. */
  double measured;
} loopswap_misses;

typedef struct loopswap_variant_info {
  const char* kernel;
  const char* file;
  uint32_t line;
  uint32_t region;
  uint32_t shape;
  uint32_t variant; /* 0 is the original. */
  const char* schedule;
  uint32_t vector_width;
  int is_winner;
  uint64_t calls;
  double predicted_ns; /* 0 if unknown. */
  double median_ns;
  const char* miss_source; /* "hardware", "simulated" or "unavailable". */
  const loopswap_misses* misses;
  size_t level_count;
} loopswap_variant_info;

/* `callback` runs on the runtime's thread after each swap, and replaces any earlier one. It may be
 * null. One last call of the earlier one may still be under way when this returns. */
loopswap_status loopswap_on_swap(void (*callback)(const loopswap_swap* swap, void* user),
                                 void* user);

/* Calls `callback` on this thread for each variant of each shape that has been tuned. */
loopswap_status loopswap_list_variants(void (*callback)(const loopswap_variant_info* variant,
                                                        void* user),
                                       void* user);

#ifdef __cplusplus
}
#endif

#endif
