/* The Cholesky factor of a stiffness matrix in band storage, row by row. */
#include "workload.h"
#include <math.h>

__attribute__((noinline)) void kernel(int n, int band, double* l) {
#define L(i, j) l[(i) * (band + 1) + (j) - (i) + band]
  for (int i = 0; i < n; i++) {
    int first = i > band ? i - band : 0;
    for (int j = first; j <= i; j++) {
      double sum = L(i, j);
      for (int k = first; k < j; k++) sum -= L(i, k) * L(j, k);
      L(i, j) = j == i ? sqrt(sum) : sum / L(j, j);
    }
  }
}

static int N, Band;
static double *Factor, *Stiffness;
static void setup(void) {
  N = at_run_time(2500), Band = at_run_time(100);
  Factor = doubles(N * (Band + 1)), Stiffness = doubles(N * (Band + 1));
  for (int i = 0; i < N; i++) Stiffness[i * (Band + 1) + Band] += Band + 1;
  output = Factor, output_bytes = sizeof(double) * N * (Band + 1);
}
static void reset(void) { memcpy(Factor, Stiffness, output_bytes); }
static void call(void) { kernel(N, Band, Factor); }
