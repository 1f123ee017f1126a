/* A matrix of polynomials times a vector of them, modulo x^n + 1 and 2^32. */
#include "../workload.h"

__attribute__((noinline)) void kernel(unsigned rank, unsigned n, const uint32_t* matrix,
                                      const uint32_t* vector, uint32_t* product) {
  for (unsigned row = 0; row < rank; row++)
    for (unsigned column = 0; column < rank; column++) {
      const uint32_t *a = matrix + (row * rank + column) * n, *b = vector + column * n;
      for (unsigned i = 0; i < n; i++)
        for (unsigned j = 0; j < n; j++)
          if (i + j < n)
            product[row * n + i + j] += a[i] * b[j];
          else
            product[row * n + i + j - n] -= a[i] * b[j];
    }
}

static uint32_t* words(size_t n) {
  uint32_t* p = malloc(n * sizeof *p);
  for (size_t i = 0; i < n; i++) p[i] = (uint32_t)(16777216 * (uniform() + 0.5));
  return p;
}

static unsigned Rank, N;
static uint32_t *Matrix, *Vector, *Product;
static void setup(void) {
  Rank = at_run_time(4), N = at_run_time(512);
  Matrix = words(Rank * Rank * N), Vector = words(Rank * N), Product = words(Rank * N);
  output = Product, output_bytes = sizeof *Product * Rank * N;
}
static void reset(void) { memset(Product, 0, output_bytes); }
static void call(void) { kernel(Rank, N, Matrix, Vector, Product); }
