/* Loops that call functions which are inlined only into the region's copy. */
#include "check.h"

#define STEP(x, y) x = x * 0.5 + y, y = y * 0.25 - x;
#define MIX(x, y) STEP(x, y) STEP(x, y) STEP(x, y) STEP(x, y) STEP(x, y) STEP(x, y)
#define LONG_MIX(x, y) MIX(x, y) MIX(x, y) MIX(x, y)

double mixed(double x, double y) {
  LONG_MIX(x, y)
  return x + y;
}

KERNEL void k_by_value(int n, double* c, const double* a, const double* b) {
  for (int i = 0; i < n; i++) c[i] = mixed(a[i], b[i]); // expect: region n=size vectorized
}

struct Range {
  double least, most;
  int count;
};

void widen(struct Range* range, double x, double y) {
  LONG_MIX(x, y)
  if (x < range->least) range->least = x;
  if (mixed(y, x) > range->most) range->most = y, range->count++;
}

/* The struct stays in memory in the host, and travels through the frame field by field. */
KERNEL double k_shared_local(int n, const double* a, const double* b) {
  struct Range range = {1, -1, 0};
  for (int i = 0; i < n; i++) widen(&range, a[i], b[i]); // expect: region
  return range.least + range.most + range.count;
}

void rotate(double* row, const double* from) {
  double kept[5];
  for (int s = 0; s < 5; s++) kept[s] = from[s];
  MIX(kept[0], kept[3])
  MIX(kept[1], kept[4])
  for (int s = 0; s < 5; s++) row[s] = kept[4 - s];
}

KERNEL void k_private_locals(int n, double* c, const double* a) {
  for (int i = 0; i < n; i++) { // expect: region no:row no:kept
    double row[5];
    rotate(row, a + 5 * i);
    rotate(c + 5 * i, row);
  }
}

/* The row's lifetime starts in the loop, and it is read after a variant has left. */
KERNEL double k_local_read_after_exit(int n, const double* a) {
  for (int i = 0; i < n; i++) { // expect: region
    double row[5];
    rotate(row, a + i);
    if (a[i] > 0.99) return printf("%a\n", row[hidden(2)]), row[0];
  }
  return -1;
}

static double last;
static _Thread_local double offset;

void remember(double x) {
  double y = offset;
  LONG_MIX(x, y)
  last = last * 0.5 + x;
}

KERNEL double k_variables(int n, double* c) {
  offset = c[3];
  for (int i = 0; i < n; i++) remember(c[i]), c[i] = last; // expect: region last=data
  return last;
}

KERNEL void k_inner_nests(int n, double* c, const double* a, double* b) {
  for (int j = 0; j < n; j++) { // expect: region
    for (int i = 0; i < n; i++) b[i] = mixed(a[j * n + i], b[i]);
    for (int i = 0; i < n; i++) rotate(c + 5 * i, b + i);
  }
}

/* Each run of the inner loop starts on what the one before has left in the struct. */
KERNEL double k_in_a_loop_that_stays(int n, const double* a, const double* b) {
  struct Range range = {1, -1, 0};
  for (int j = 0; j < hidden(3); j++)                         // expect: stays calls hidden
    for (int i = 0; i < n; i++) widen(&range, a[i], b[i + j]); // expect: region
  return range.least + range.most + range.count;
}

int main(void) {
  CHECK(k_by_value(hidden(203), data.c, data.a, data.b));
  CHECK_VALUE(k_shared_local(hidden(300), data.a, data.b));
  CHECK(k_private_locals(hidden(101), data.c, data.a));
  CHECK_VALUE(k_local_read_after_exit(hidden(900), data.a));
  CHECK_VALUE(k_variables(hidden(77), data.c));
  CHECK(k_inner_nests(hidden(41), data.c, data.a, data.b));
  CHECK_VALUE(k_in_a_loop_that_stays(hidden(200), data.a, data.b));
}
