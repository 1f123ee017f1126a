// Only thread 0 reaches a[0], though the compiler loads it in thread 1 too.
// {"flags": ["-O2", "-march=native", "-fopenmp-simd", "-fno-math-errno"], "threads": 1, "mode": "stress", "schedule": "original", "caches": "", "fp": "exact"}
#include "harness.h"

__attribute__((noinline))
static void k0(i32 n, i32 m, i32 l, i32 p, f32 a[static 4], f64* b, f32* c, f32* d, i32* at, f64 factor, struct Call* call) {
  i32 i = 0;
  f32 key_a = 1;
  const i32 me = call->thread;
  EXISTS(a, 4)
  for (i = 0; i < m; i += 1) { TICK
    if (i % 2 == me) {
      W(a[(i + 4)]) = key_a;
    }
    if (R(at[IN(i, 4096)]) > (2 + 9 * (me ^ 0))) {
      if (R(a[0]) >= (-0.7f)) {
        W(a[0]) = key_a;
      }
    }
  }
  done:;
}
void ENTRY(k0)(struct Call* call) {
  k0(call->sizes[0], call->sizes[1], call->sizes[2], call->sizes[3], call->arrays[0], call->arrays[1], call->arrays[2], call->arrays[3], call->arrays[4], call->factor, call);
}
#ifdef PROBING
Entry k0_plain, k0_marked;
static const struct Program k0_program = {"k0", k0_probe, k0_plain, k0_marked,
  {is_f32, is_f64, is_f32, is_f32, is_subscript}, 1, {{{257, 97, 97, 796}, {0, 1, 2, 3, 4}, {0, 0, 0, 0, 0}}}, .threaded = 1};
#endif
#ifdef PROBING
const struct Program* const programs[] = {&k0_program, 0};
#endif
