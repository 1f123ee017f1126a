/* A body of over 2,000 instructions, for timing the planner: 64 coupled species on a grid. */
#include "../../../samples/workloads/workload.h"

enum { Species = 64 };

#define AT(s, y, x) (((s) % Species * n + (y)) * n + (x))
#define ONE(s)                                                                                     \
  {                                                                                                \
    double own = u[AT(s, y, x)], next = u[AT(s + 1, y, x)], far = u[AT(s + 7, y, x)];              \
    double spread =                                                                                \
        u[AT(s, y - 1, x)] + u[AT(s, y + 1, x)] + u[AT(s, y, x - 1)] + u[AT(s, y, x + 1)];         \
    double made = own * next / (1.5 + far * far), lost = (0.25 + heat) * (own - far);              \
    heat = 0.5 * heat + 0.01 * (made - lost) * (next + 0.125 * (s));                               \
    v[AT(s, y, x)] = own + 0.1 * (spread - 4 * own) + 0.01 * (made - lost);                        \
  }
#define FOUR(s) ONE(s) ONE(s + 1) ONE(s + 2) ONE(s + 3)
#define SIXTEEN(s) FOUR(s) FOUR(s + 4) FOUR(s + 8) FOUR(s + 12)

__attribute__((noinline)) void kernel(int n, const double* u, double* v) {
  for (int y = 1; y < n - 1; y++)
    for (int x = 1; x < n - 1; x++) {
      double heat = 0;
      SIXTEEN(0) SIXTEEN(16) SIXTEEN(32) SIXTEEN(48)
    }
}

static int N;
static double *U, *V;
static void setup(void) {
  N = at_run_time(100), U = doubles(Species * N * N), V = doubles(Species * N * N);
  output = V, output_bytes = sizeof(double) * Species * N * N;
}
static void reset(void) { memset(V, 0, output_bytes); }
static void call(void) { kernel(N, U, V); }
