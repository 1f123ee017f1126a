/* A sparse matrix in compressed rows times a block of vectors, as in a block eigensolver. */
#include "workload.h"

struct csr {
  int rows, *start, *column;
  double* value;
};

__attribute__((noinline)) void kernel(const struct csr* a, int vectors, const double* x,
                                      double* y) {
  for (int i = 0; i < a->rows; i++)
    for (int v = 0; v < vectors; v++) {
      double sum = 0;
      for (int k = a->start[i]; k < a->start[i + 1]; k++)
        sum += a->value[k] * x[a->column[k] * vectors + v];
      y[i * vectors + v] = sum;
    }
}

static struct csr A;
static int Vectors;
static double *X, *Y;
static void setup(void) {
  enum { LongestRow = 40 };
  A.rows = at_run_time(20000), Vectors = at_run_time(12);
  A.start = calloc(A.rows + 1, sizeof(int)), A.column = calloc(A.rows * LongestRow, sizeof(int));
  A.value = doubles(A.rows * LongestRow);
  for (int i = 0; i < A.rows; i++) {
    A.start[i + 1] = A.start[i] + 25 + (int)(30 * uniform());
    for (int k = A.start[i]; k < A.start[i + 1]; k++)
      A.column[k] = (i + A.rows + (int)(1200 * uniform())) % A.rows;
  }
  X = doubles(A.rows * Vectors), Y = doubles(A.rows * Vectors);
  output = Y, output_bytes = sizeof(double) * A.rows * Vectors;
}
static void reset(void) { memset(Y, 0, output_bytes); }
static void call(void) { kernel(&A, Vectors, X, Y); }
