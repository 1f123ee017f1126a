/* QR factorization of a tall matrix by reflections, which are kept below the diagonal. */
#include "../workload.h"
#include <math.h>

__attribute__((noinline)) void kernel(int m, int n, int lda, double* a) {
  double* diagonal = a + m * lda;
  for (int k = 0; k < n; k++) {
    double norm = 0;
    for (int i = k; i < m; i++) norm += a[i * lda + k] * a[i * lda + k];
    norm = a[k * lda + k] < 0 ? -sqrt(norm) : sqrt(norm);
    for (int i = k; i < m; i++) a[i * lda + k] /= norm;
    a[k * lda + k] += 1;
    for (int j = k + 1; j < n; j++) {
      double s = 0;
      for (int i = k; i < m; i++) s += a[i * lda + k] * a[i * lda + j];
      s = -s / a[k * lda + k];
      for (int i = k; i < m; i++) a[i * lda + j] += s * a[i * lda + k];
    }
    diagonal[k] = -norm;
  }
}

static int M, N, Lda;
static double *A, *Start;
static void setup(void) {
  M = at_run_time(700), N = at_run_time(150), Lda = at_run_time(160);
  A = doubles((M + 1) * Lda), Start = doubles((M + 1) * Lda);
  output = A, output_bytes = sizeof(double) * (M + 1) * Lda;
}
static void reset(void) { memcpy(A, Start, output_bytes); }
static void call(void) { kernel(M, N, Lda, A); }
