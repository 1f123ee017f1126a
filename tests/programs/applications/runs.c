/* Runs of sweeps, and temporaries that may or may not vanish. A comment marks the first loop of each
   run or region that the test asks about. With COUNTING, this is an allocator that counts calls. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef COUNTING
void* __real_malloc(size_t bytes);
void __real_free(void* block);
long allocations, releases;

void* __wrap_malloc(size_t bytes) {
  ++allocations;
  return __real_malloc(bytes);
}

void __wrap_free(void* block) {
  ++releases;
  __real_free(block);
}
#else
#include "../constructs/check.h"

#define ROWS(first, end) for (int i = first; i < end; i++)
#define COLUMNS(first, end) for (int j = first; j < end; j++)

extern long allocations, releases;
double* volatile published;

KERNEL void k_stencils(int n, int m, double* a, double* b) {
  ROWS(1, n - 1) COLUMNS(0, m) b[i * m + j] = a[i * m + j - m] - a[i * m + j + m]; // fused
  ROWS(1, n - 1) COLUMNS(0, m) a[i * m + j] += b[i * m + j] * b[i * m + j + m];
}

KERNEL void k_window(int n, int m, double* a) {
  double* slope = malloc(sizeof(double) * n * m);
  COLUMNS(0, m) slope[j] = 0; // window
  ROWS(1, n) COLUMNS(0, m) slope[i * m + j] = a[i * m + j] - a[i * m + j - m];
  ROWS(0, n - 1) COLUMNS(0, m) a[i * m + j] += slope[i * m + j + m] - slope[i * m + j];
  free(slope);
}

KERNEL void k_on_the_stack(int n, int m, double* a) {
  double square[n * m];
  ROWS(0, n) COLUMNS(0, m) square[i * m + j] = a[i * m + j] * a[i * m + j]; // window
  ROWS(1, n) COLUMNS(0, m) a[i * m + j] = square[i * m + j] - square[i * m + j - m];
}

KERNEL void k_in_a_loop(int n, int m, double* a) {
  ROWS(0, n) { // fused
    double* row = malloc(sizeof(double) * m);
    if (row == NULL) abort();
    COLUMNS(0, m) row[j] = a[i * m + j] / 3;
    COLUMNS(0, m) a[i * m + j] = row[j] * row[j];
    free(row);
  }
}

KERNEL double k_read_later(int n, double* a) {
  double* half = malloc(sizeof(double) * n);
  ROWS(0, n) half[i] = a[i] / 2; // fused
  ROWS(0, n) a[i] -= half[i] * half[i];
  fflush(stdout);
  const double last = half[hidden(n - 1)];
  free(half);
  return last;
}

KERNEL double k_escapes(int n, int m, double* a) {
  double total = 0;
  ROWS(0, n) { // stays
    double* row = malloc(sizeof(double) * m);
    *(double**)&published = row;
    COLUMNS(0, m) row[j] = a[i * m + j];
    total += (*(double* const*)(data.x[i] < 0 ? (void*)a : (void*)&published))[i];
    free(row);
  }
  return total;
}

KERNEL void k_growing(int n, double* a) {
  ROWS(1, n) { // refused
    double* row = malloc(sizeof(double) * i);
    COLUMNS(0, i) row[j] = a[j] * a[i];
    COLUMNS(0, i) a[j] -= row[i - 1 - j] / 64;
    free(row);
  }
}

/* Once these are inlined, the plain build multiplies instead of calling pow. */
static inline double k_sets_exponent(int n, double* a, double* b, double degree, double x) {
  ROWS(0, n) b[i] = a[i] + 1;
  const double exponent = degree - 1;
  ROWS(0, n) a[i] = b[i] / exponent;
  return pow(x, exponent);
}

static inline double k_stores_exponent(int n, double* restrict a, double* restrict b,
                                       double* restrict exponent, double degree, double x) {
  ROWS(0, n) b[i] = a[i] + 1;
  *exponent = degree - 1;
  ROWS(0, n) a[i] = b[i] / 3;
  return pow(x, *exponent);
}

static inline double k_stores_degree(int n, double* a, double* b, int* degree, double x) {
  ROWS(0, n) b[i] = a[i] + 1;
  *degree = 2;
  ROWS(0, n) a[i] = b[i] / 3;
  if (a[0] > 1e300) return 0;
  return pow(x, *degree);
}

static void print_powers(void) {
  double returned = 0, stored = 0;
  ROWS(1, 20000) {
    const double x = hidden(i) * 1.0000001234567, square = x * x;
    returned += k_sets_exponent(hidden(9), data.a, data.b, 3, x) != square;
    stored += k_stores_exponent(hidden(9), data.a, data.b, data.a + 20, 3, x) != square;
    stored += k_stores_degree(hidden(9), data.a, data.b, data.x, x) != square;
  }
  printf("%g %g\n", returned, stored);
}

int main(void) {
  const int n = hidden(50), m = hidden(61);
  for (int repeat = 0; repeat < 3; repeat++) {
    CHECK(k_stencils(n, m, data.a, data.b));
    CHECK(k_stencils(n, m, data.a, data.a + m + 1));
    CHECK(k_window(n, m, data.a));
    CHECK(k_on_the_stack(n, m, data.a));
    CHECK(k_in_a_loop(n, m, data.a));
    CHECK_VALUE(k_read_later(n * m, data.a));
    CHECK_VALUE(k_escapes(n, m, data.a));
    CHECK(k_growing(n, data.a));
  }
  print_powers();
  fprintf(stderr, "%ld %ld\n", allocations, releases);
}
#endif
