// crash
// {"flags": ["-O1", "-fopenmp-simd", "-fno-math-errno"], "threads": 2, "mode": "stress", "schedule": "commitlast(i); vectorize(i,8,1,masked)", "caches": "", "fp": "exact", "avx512": false}
#include "harness.h"

__attribute__((noinline))
static void k0(i32 n, i32 m, i32 l, i32 p, f64* restrict a, f64* c, i32* at, f64 factor, struct Call* call) {
  i32 i = 0;
  f64 extreme = 0;
  f64 b[120] = {1, 2, 3};
  for (i = 0; ; i += 1) { TICK
    if (i + 1 >= n) break;
    if ((R(c[i]) < (0.5)) || (b[IN(i, 120)] != R(a[i]))) {
      extreme = (f64)CHOOSE(extreme, >, fabs(R(a[i])));
    }
  }
  done:;
  call->reals[0] = extreme;
}
void ENTRY(k0)(struct Call* call) {
  k0(call->sizes[0], call->sizes[1], call->sizes[2], call->sizes[3], call->arrays[0], call->arrays[2], call->arrays[3], call->factor, call);
}
#ifdef PROBING
Entry k0_plain, k0_marked;
static const struct Program k0_program = {"k0", k0_probe, k0_plain, k0_marked,
  {is_f64, is_f64, is_f64, is_subscript}, 1, {{{3, 3, 3, 67}, {0, 1, 2, 3}, {0, 0, 0, 0}}}, .threaded = 0};
#endif
#ifdef PROBING
const struct Program* const programs[] = {&k0_program, 0};
#endif
