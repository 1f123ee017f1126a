// With AVX-512, LLVM 22 stored two bytes for the one lane of the last vector.
// {"flags": ["-O1", "-g"], "threads": 1, "mode": "stress", "schedule": "vectorize(k,8,3,masked); jam(j,4); distribute(j,1); prefetch(a,j2,4)", "caches": "L1=256/2,L2=1K/4,L3=2K/4", "fp": "exact"}
#include "harness.h"

__attribute__((noinline))
static void k0(i32 n, i32 m, i32 l, i32 p, i8* a, i16* restrict b, i8* c, i32* at, f64 factor, struct Call* call) {
  i32 i = 0;
  i16 s0 = 1;
  i16 j = 0;
  if (0 <= m) for (i = 0; i != m; ++i) { TICK
    s0 = (i16)1;
    for (j = 0; j < m; j += 1) { TICK
      s0 = (((i8)1 > (i8)TRUNCATED(weights[(u32)i % 5])) ? (i16)R(a[(1) * p + j]) : (i16)1);
    }
    W(a[(0) * p + i]) = (i8)s0;
  }
  done:;
}
void ENTRY(k0)(struct Call* call) {
  k0(call->sizes[0], call->sizes[1], call->sizes[2], call->sizes[3], call->arrays[0], call->arrays[1], call->arrays[2], call->arrays[3], call->factor, call);
}
#ifdef PROBING
Entry k0_plain, k0_marked;
static const struct Program k0_program = {"k0", k0_probe, k0_plain, k0_marked,
  {is_i8, is_i16, is_i8, is_subscript}, 1, {{{16, 16, 16, 25}, {0, 1, 2, 3}, {0, 0, 0, 0}}}};
#endif
#ifdef PROBING
const struct Program* const programs[] = {&k0_program, 0};
#endif
