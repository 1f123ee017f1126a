/* Regions inside regions. With an argument, it calls only `k_refused`, until tuning has settled. */
#include "../constructs/check.h"

#include <loopswap/loopswap.h>

struct stages {
  int width, count;
};

/* The outer nest writes a size that it reads, so the worker refuses it. */
KERNEL void k_refused(struct stages* s, int* counter, double* restrict y,
                      const double* restrict a) {
  const int n = s->width;
  for (int stage = 0; stage < s->count; stage++) { // refused
    *counter = 3;
    for (int j = 0; j < n; j++) // inner
      for (int i = 0; i < n; i++) y[n + j] += a[i * n + j] * y[i];
    for (int j = 0; j < n; j++) // inner
      for (int i = 0; i < n; i++) y[2 * n + j] += a[i * n + j] * stage;
  }
}

/* One jump leaves both regions, with a value from each. */
KERNEL double k_shared_exit(int n, double limit, double* a, const double* b) {
  double sum = 0;
  for (int step = 0; step < n; step++) { // outer
    for (int i = 0; i < n; i++)          // inner
      for (int j = 0; j < n; j++) a[i * n + j] += b[j * n + i];
    for (int i = 0; i < n; i++) // inner
      for (int j = 0; j < n; j++)
        if ((sum += a[i * n + j]) > limit) return sum + 1000 * step + i;
  }
  return -sum;
}

/* The original is handed the entries in registers, but an inner variant loads them. */
static double weights[2];
KERNEL void k_static_weights(int n, double* restrict a, double* restrict c) {
  for (int step = 0; step < n; step++) { // outer
    weights[0] = step, weights[1] = step + 0.5;
    for (int i = 0; i < n; i++) // inner
      for (int j = 0; j < n; j++)
        for (int side = 0; side < 2; side++) a[2 * (i * n + j) + side] += weights[side];
    for (int i = 0; i < n; i++) // inner
      for (int j = 0; j < n; j++) c[j] += a[i * n + j];
  }
}

/* The row is private to the outer region, and passes between the inner ones. */
KERNEL void k_local_row(int n, double* a, const double* b) {
  for (int step = 0; step < n; step++) { // outer
    double row[48] = {0};
    for (int i = 0; i < n; i++) // inner
      for (int j = 0; j < n; j++) row[j] += b[i * n + j] * step;
    for (int i = 0; i < n; i++) // inner
      for (int j = 0; j < n; j++) a[i * n + j] += row[j];
  }
}

int main(int count, char** words) {
  struct stages s = {hidden(61), 3};
  CHECK(k_refused(&s, &s.count, data.c, data.a));
  if (count > 1) {
    int calls = 0;
    do refill(0), k_refused(&s, &s.count, data.c, data.a);
    while (++calls < 5000 || loopswap_wait_settled(0) == LOOPSWAP_TIMED_OUT);
    CHECK(k_refused(&s, &s.count, data.c, data.a));
    return 0;
  }
  const int n = hidden(21);
  CHECK_VALUE(k_shared_exit(n, 1500, data.a, data.b));
  CHECK_VALUE(k_shared_exit(n, 1e9, data.a, data.b));
  CHECK(k_static_weights(n, data.a, data.c));
  CHECK(k_local_row(n, data.a, data.b));
  return 0;
}
