/* Kernels whose data is awkward for verify mode to copy or compare. Each has a loop `j`, and is
   called until the pinned variant has had its turn. */
#include <loopswap/loopswap.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#define KERNEL __attribute__((noinline)) static
enum { N = 40, PAGE_CELLS = 512 };

static double a[N * N], b[N * N], *rows[N], *places[N];
static int order[N];

KERNEL void k_padded(int n, double* grid) {
  for (int i = 0; i < 2; i++)
    for (int j = 0; j < n; j++) grid[i * 2 * PAGE_CELLS + j] += j;
}

KERNEL void k_optional(int n, const double* x, double* y, double* absent) {
  for (int j = 0; j < n; j++) {
    y[j] += x[j];
    if (x[j] < 0 || absent) absent[j] = 1;
  }
}

KERNEL void k_rows(int n, double** table, const double* x) {
  for (int i = 0; i < n; i++)
    for (int j = 1; j < n; j++) table[i][j] += x[j];
}

KERNEL void k_scatter(int n, const int* at, const double* x, double* y) {
  for (int j = 0; j < n; j++) y[at[j]] += x[j];
}

KERNEL void k_gather(int n, const int* restrict at, const double* restrict x, double* restrict y) {
  for (int j = 0; j < n; j++) y[j] += x[at[j]];
}

KERNEL void k_bounds(int n, const double* x, double* y) {
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) y[j * n + i] += x[i];
}

KERNEL void k_even(int n, double* y) {
  for (int j = 0; j < n; j++) y[2 * j] += 1;
}

KERNEL double k_sum(int n, const double* x, double* y) {
  double sum = 0;
  for (int j = 0; j < n; j++) sum += x[j] / (j + 3);
  return *y = sum;
}

/* One size is on the stack and one is not, so terabytes lie between them. */
KERNEL void k_far_sizes(const int* first, const int* end, int* y) {
  for (int j = *first; j < *end; j++) y[j] += *first;
}

KERNEL void k_addresses(int n, double* x, double** where) {
  for (int j = 0; j < n; j++) x[j] += 1, where[j] = &x[j];
}

static atomic_int done;

static void* write_between(void* cell) {
  while (!done) *(volatile double*)cell += 1;
  return NULL;
}

#define SETTLE(call)                                                                               \
  do {                                                                                             \
    do call;                                                                                       \
    while (loopswap_wait_settled(0.001) == LOOPSWAP_TIMED_OUT);                                    \
    call;                                                                                          \
  } while (0)

int main(void) {
  const volatile int n = N, many = 200000;
  double* volatile absent = NULL;
  double* grid = mmap(NULL, 3 * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(grid + PAGE_CELLS, 4096, PROT_NONE);
  for (int i = 0; i < N * N; i++) a[i] = 1.0 / (i + 1);
  for (int i = 0; i < N; i++) rows[i] = calloc(N, sizeof(double)), order[i] = i * 7 % N;

  SETTLE(k_padded(n, grid));
  SETTLE(k_optional(n, a, b, absent));
  SETTLE(k_rows(n, rows, a));
  SETTLE(k_scatter(n, order, a, b));
  SETTLE(k_gather(n, order, a, b));
  SETTLE(k_sum(n * n, a, b));
  int end = n, counts[N] = {0};
  SETTLE(k_far_sizes(&order[1], &end, counts));
  SETTLE(k_addresses(n, a, places));
  SETTLE(k_bounds(n, a, b));
  double* shared = calloc(2 * many, sizeof(double));
  pthread_t writer;
  pthread_create(&writer, NULL, write_between, shared + 1);
  SETTLE(k_even(many, shared));
  done = 1;
  pthread_join(writer, NULL);
  puts("done");
}
