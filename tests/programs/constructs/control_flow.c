/* Loops that are not textbook. */
#include "check.h"

#include <stdatomic.h>
#include <stdlib.h>

KERNEL void k_while(int n, double* a, const double* b) {
  int i = 0;
  while (i < n) { // expect: region n=size a=pointer vectorized
    a[i] += b[i];
    i++;
  }
}

KERNEL void k_do(int n, int m, double* a) {
  int i = 0;
  do { // expect: region n=size m=size vectorized
    int j = 0;
    do a[j * n + i] *= 1.5;
    while (++j < m);
  } while (++i < n);
}

KERNEL void k_pointer_walk(double* p, const double* end, const double* q) {
  while (p != end) *p++ += *q++; // expect: region p.bytes=size vectorized
}

KERNEL void k_narrow_counters(uint8_t n, unsigned short m, int32_t* x) {
  for (uint8_t i = 0; i < n; i++) // expect: region n=size m=size
    for (unsigned short j = 0; j < m; j++) x[j * n + i] += i - j;
}

KERNEL void k_unsigned_down(size_t n, double* a, const double* b) {
  for (size_t i = n; i-- > 0;) a[i] -= b[n - 1 - i]; // expect: region n=size vectorized
}

#define MIN(a, b) ((a) < (b) ? (a) : (b))
KERNEL void k_tiled(int n, double* a, const double* b) {
  for (int ii = 0; ii < n; ii += 8) // expect: region n=size
    for (int jj = 0; jj < n; jj += 8)
      for (int i = ii; i < MIN(ii + 8, n); i++)
        for (int j = jj; j < MIN(jj + 8, n); j++) a[i * n + j] += b[j * n + i];
}

KERNEL void k_sparse_rows(int n, const int32_t* length, const int32_t* column, double* y) {
  for (int i = 0; i < n; i++) { // expect: region n=size
    double sum = 0;
    for (int k = 0; k < length[i]; k++) sum += data.b[column[i + k]];
    y[i] = sum;
  }
}

KERNEL void k_mode_flag(int n, int subtract, double* a, const double* b) {
  for (int i = 0; i < n; i++) // expect: region subtract=size vectorized
    if (subtract) a[i] -= b[i];
    else a[i] *= b[2 * i];
}

KERNEL int k_search(int n, int wanted, const int32_t* x) {
  for (int i = 0; i < n; i++) // expect: region n=size wanted=data
    if (x[i] == wanted) return i;
  return -1;
}

KERNEL double k_several_exits(int n, int32_t* x, const double* a) {
  double sum = 0;
  for (int i = 0; i < n; i++) // expect: region
    for (int j = 0; j < n; j++) {
      sum += a[i * n + j];
      if (x[i * n + j] == 1000) goto found;
      if (x[i * n + j]++ < 8) break;
      if (sum > 700) return sum * j;
    }
  return -sum;
found:
  return sum + 0.5;
}

KERNEL void k_switch(int n, const int32_t* kind, double* a) {
  for (int i = 0; i < n; i++) switch (kind[i] & 7) { // expect: region
    case 0: a[i] += 1; break;
    case 1:
    case 5: a[i] *= a[i]; break;
    case 2: continue;
    default: a[i] = -a[i];
    }
}

KERNEL void k_may_abort(int n, double* a) {
  for (int i = 0; i < n; i++) { // expect: region
    if (a[i] < 0) {
      fprintf(stderr, "cell %d is negative\n", i);
      abort();
    }
    a[i] *= 2;
  }
}

KERNEL int k_may_not_end(int n, const int32_t* x) {
  int steps = 0;
  for (int i = 0; i < n; i++) // expect: region
    for (unsigned v = (unsigned)x[i] + 1; v != 1; steps++) v = v % 2 ? 3 * v + 1 : v / 2;
  return steps;
}

KERNEL void k_escape_times(int n, int most, const double* a, const double* b, int32_t* times) {
  for (int j = 0; j < n; j++) { // expect: region vectorized
    double x = 0, y = 0;
    int k = 0;
    for (; k < most && x * x + y * y < 4; k++) {
      const double held = x * x - y * y + b[j];
      y = 2 * x * y + a[j];
      x = held;
    }
    times[j] = k;
  }
}

/* A lane that is done must not divide, or read on. */
KERNEL void k_row_searches(int n, const int32_t* y, int32_t* x) {
  for (int i = 0; i < n; i++) // expect: region vectorized
    for (int j = 0; j < n; j++) {
      if (y[i * n + j] < 3) break;
      x[i] += 1000 / (y[i * n + j] - 2);
    }
}

KERNEL void k_beside_a_search(int n, const int32_t* y, const double* b, double* a) {
  for (int pass = 0; pass < 3; pass++) { // expect: region vectorized
    int found = pass;
    while (y[found] > 5) found++;
    for (int i = 0; i < n; i++) a[i] += found * b[i];
  }
}

KERNEL int k_until_settled(int n, const double* b, double* a) {
  int sweeps = 0;
  do { // expect: region vectorized
    for (int i = 0; i < n; i++) a[i] = (a[i] + b[i]) / 2;
    sweeps++;
  } while (a[7] - b[7] > 1e-3);
  return sweeps;
}

__attribute__((noinline)) static void note(double value) { printf("%a\n", value); }

KERNEL void k_beside_calls(int n, const double* b, double* a) {
  static atomic_int done;
  for (int step = 0; step < 2; step++) {      // expect: stays note
    for (int i = 0; i < n; i++) a[i] += b[i]; // expect: region vectorized
    note(a[step]);
    for (int half = 0; half < 2; half++) {    // expect: stays atomic
      for (int i = 0; i < n; i++) a[i] *= 3;  // expect: region vectorized
      done++;
    }
  }
}

KERNEL void k_time_loop(int steps, int n, double* a, double* b) {
  for (int t = 0; t < steps; t++) { // expect: region steps=size vectorized
    for (int i = 1; i < n - 1; i++) b[i] = (a[i - 1] + a[i + 1]) / 2;
    for (int i = 1; i < n - 1; i++) a[i] = b[i];
  }
}

KERNEL void k_progress(int n, double* a) {
  for (int row = 0; row < 3; row++) { // expect: stays calls printf
    for (int j = row; j < n; j++) a[row * n + j] += j; // expect: region row=bound n=size vectorized
    printf("row %d\n", row);
  }
}

KERNEL void k_host_stride(int n, double* a) {
  for (int gap = 1; gap < 3; gap++) { // expect: stays calls printf
    for (int j = 0; j < n; j++) a[j * gap] += 1; // expect: region gap=size
    printf("gap %d\n", gap);
  }
}

KERNEL void k_swapped(int n, double* from, double* to) {
  for (int t = 0; t < 3; t++) { // expect: stays changes which arrays
    for (int i = 1; i < n; i++) to[i] = from[i - 1] + from[i]; // expect: region vectorized
    double* held = from;
    from = to;
    to = held;
  }
}

KERNEL int k_swapped_rows(int n, int steps, double* old, double* new, double* spare, double* a) {
  const double* const first = old;
  for (int line = 0; line < n; line++) { // expect: region vectorized
    for (int i = 0; i < n; i++) old[i] = a[line * n + i];
    for (int t = 0; t < steps; t++) {
      new[0] = t;
      for (int i = 1; i < n; i++) new[i] = new[i - 1] * 0.5 + old[i];
      double* held = old;
      old = new, new = spare, spare = held;
    }
    a[line * n] = old[n - 1];
  }
  return (int)(old - first);
}

KERNEL void k_levels(const int32_t* widths, double* a) {
  for (int level = 0; level < 2; level++) { // expect: stays changes the strides
    const int width = widths[level];
    for (int j = 0; j < width; j++) // expect: region no:bound vectorized
      for (int i = 0; i < width; i++) a[i * width + j] += level;
  }
}

KERNEL int k_volatile_and_atomic(int n, double* a) {
  static volatile int progress;
  static atomic_int total;
  for (int i = 0; i < 2; i++) { // expect: stays volatile
    progress = i;
    for (int j = 0; j < n; j++) a[j] += i; // expect: region vectorized
  }
  for (int i = 0; i < n; i++) total += i; // expect: stays atomic
  return total + progress;
}

KERNEL void k_irreducible(int n, int32_t* x) {
  for (int i = 0; i < n; i++) { // expect: stays goto
    if (x[i] & 1) goto odd;
  even:
    x[i] /= 2;
  odd:
    x[i] -= 3;
    if (x[i] > 10) goto even;
  }
}

KERNEL double k_long_double(int n, const double* a) {
  long double sum = 0;
  for (int i = 0; i < n; i++) sum += a[i]; // expect: stays values of type
  return (double)sum;
}

int main(void) {
  const int n = hidden(37), m = hidden(29), many = hidden(1003);
  CHECK(k_while(many, data.a, data.b));
  CHECK(k_do(n, m, data.a));
  CHECK(k_pointer_walk(data.a + hidden(0), data.a + many, data.b));
  CHECK(k_narrow_counters((uint8_t)hidden(200), (unsigned short)hidden(19), data.x));
  CHECK(k_unsigned_down((size_t)many, data.a, data.b));
  CHECK(k_tiled(n, data.a, data.b));
  CHECK(k_sparse_rows(n, data.y, data.x, data.a));
  CHECK(k_mode_flag(many, round < 3, data.a, data.b));
  CHECK_VALUE(k_search(many, round == 2 ? -1 : data.x[100 * round + 9], data.x));
  CHECK_VALUE(k_several_exits(n, data.x, data.a));
  CHECK(k_switch(many, data.x, data.a));
  CHECK(k_may_abort(many, data.a));
  CHECK_VALUE(k_may_not_end(n, data.x));
  CHECK(k_escape_times(many, hidden(50), data.a, data.b, data.x));
  CHECK(k_row_searches(n, data.y, data.x));
  CHECK(k_beside_a_search(many, data.y, data.b, data.a));
  CHECK_VALUE(k_until_settled(many, data.b, data.a));
  CHECK(k_beside_calls(many, data.b, data.a));
  CHECK(k_time_loop(hidden(5), many, data.a, data.b));
  CHECK(k_progress(many, data.a));
  CHECK(k_host_stride(many, data.a));
  CHECK(k_swapped(many, data.a, data.b));
  for (int steps = 3; steps < 6; steps++)
    CHECK_VALUE(k_swapped_rows(n, hidden(steps), data.b, data.b + 100, data.c, data.a));
  CHECK(k_levels((int32_t[]){n, m}, data.a));
  CHECK_VALUE(k_volatile_and_atomic(many, data.a));
  CHECK(k_irreducible(many, data.x));
  CHECK_VALUE(k_long_double(many, data.a));
  return 0;
}
