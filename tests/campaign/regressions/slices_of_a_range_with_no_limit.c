// hang
// {"flags": ["-O3", "-march=native", "-fopenmp-simd"], "threads": 2, "mode": "stress", "schedule": "original", "caches": "L1=256/2,L2=1K/4,L3=2K/4", "fp": "exact", "avx512": false}
#include "harness.h"

__attribute__((noinline))
static void k0(i32 n, i32 m, i32 l, i32 p, f64* a, f64* b, f64* c, f64* d, i32* at, f64 factor, struct Call* call) {
  i64 i = 0;
  i64 j = 0;
  i32 k = 0;
  i64 u = 0;
  for (i = 2; i <= n; i += 1) { TICK
    for (j = 1; j < 5; j += 1) { TICK
      if (0 <= i) for (k = 0; k != i; ++k) { TICK
        #pragma clang loop interleave_count(2)
        for (u = 0; u < n; u += 3) { TICK
          W(b[u]) = ((R(a[(k) * p + u]) - (R(a[(k) * p + u]) - (-0.7))) * factor);
        }
      }
      if (0 <= i) for (k = 0; k != i; ++k) { TICK
      }
      for (k = (i64)m - 1; k >= (i64)1; k -= 1) { TICK
        BEGIN_LANES
        #pragma omp simd
        for (u = 1; u < j; ++u) { TICK
          NEXT_LANE
          W(b[u]) = (R(b[u]) + ((R(c[((i & 7)) * p + k]) * (f64)k) + R(c[((j + (-1))) * p + (k + (-3))])));
        }
        END_LANES
      }
    }
    opaque();
  }
  done:;
}
void ENTRY(k0)(struct Call* call) {
  k0(call->sizes[0], call->sizes[1], call->sizes[2], call->sizes[3], call->arrays[0], call->arrays[1], call->arrays[2], call->arrays[3], call->arrays[4], call->factor, call);
}
#ifdef PROBING
Entry k0_plain, k0_marked;
static const struct Program k0_program = {"k0", k0_probe, k0_plain, k0_marked,
  {is_f64, is_f64, is_f64, is_f64, is_subscript}, 1, {{{2, 8, 1, 9}, {0, 1, 2, 3, 4}, {0, 0, 0, 0, 0}}}, .threaded = 0};
#endif
#ifdef PROBING
const struct Program* const programs[] = {&k0_program, 0};
#endif
