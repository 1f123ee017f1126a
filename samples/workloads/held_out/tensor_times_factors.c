/* The matricized tensor times Khatri-Rao product, the bulk of a CP decomposition. */
#include "../workload.h"

__attribute__((noinline)) void kernel(int ni, int nj, int nk, int rank, const float* x,
                                      const float* a, const float* c, float* b) {
  for (int r = 0; r < rank; r++)
    for (int j = 0; j < nj; j++) {
      float total = 0;
      for (int i = 0; i < ni; i++) {
        float fibre = 0;
        for (int k = 0; k < nk; k++) fibre += x[(i * nj + j) * nk + k] * c[k * rank + r];
        total += fibre * a[i * rank + r];
      }
      b[j * rank + r] = total;
    }
}

static int Ni, Nj, Nk, Rank;
static float *X, *A, *B, *C;
static void setup(void) {
  Ni = at_run_time(90), Nj = at_run_time(110), Nk = at_run_time(75), Rank = at_run_time(20);
  X = floats(Ni * Nj * Nk), A = floats(Ni * Rank), B = floats(Nj * Rank), C = floats(Nk * Rank);
  output = B, output_bytes = sizeof(float) * Nj * Rank;
}
static void reset(void) { memset(B, 0, output_bytes); }
static void call(void) { kernel(Ni, Nj, Nk, Rank, X, A, C, B); }
