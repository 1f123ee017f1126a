/* The textbook square product, or with WITH_BLAS the library's, at the size DGEMM_SIZE. */
#include "workload.h"

#ifdef WITH_BLAS
#include <cblas.h>

void kernel(int n, const double* a, const double* b, double* c) {
  cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a, n, b, n, 0, c, n);
}
#else
__attribute__((noinline)) void kernel(int n, const double* a, const double* b, double* c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
}
#endif

static int setting(const char* name, int otherwise) {
  const char* value = getenv(name);
  return value ? atoi(value) : otherwise;
}

static int N, Repeats;
static double *A, *B, *C;
static void setup(void) {
  N = setting("DGEMM_SIZE", 256), Repeats = setting("DGEMM_REPEATS", 1);
  A = doubles((size_t)N * N), B = doubles((size_t)N * N), C = doubles((size_t)N * N);
  output = C, output_bytes = sizeof(double) * N * N;
}
static void reset(void) { memset(C, 0, output_bytes); }
static void call(void) {
  for (int i = 0; i < Repeats; i++) kernel(N, A, B, C);
}
