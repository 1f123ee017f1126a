/* Failures, warnings and calls that are switched off, which round 3 sets off, and arrays whose
   length is a variable. */
#include "check.h"

#include <math.h>
#include <setjmp.h>

static jmp_buf recovery;
static int tracing;

__attribute__((noinline)) static void warn(const char* what, int where) {
  printf("%s at %d: ", what, where);
  show("so far", 0);
}

__attribute__((noinline, noreturn)) static void fail(int where) {
  warn("failure", where);
  longjmp(recovery, 1);
}

KERNEL void k_fails(int n, const double* a, double* c) {
  for (int i = 0; i < n; i++) { // expect: region n=size vectorized
    c[i] = sqrt(fabs(a[i])) / (1 + a[i] * a[i]);
    if (!(a[i] >= 0)) fail(i);
  }
}

KERNEL void k_warns(int n, const double* a, double* c) {
  for (int i = 0; i < n; i++) { // expect: region vectorized sometimes-original
    double x = a[i];
    if (x < 0) {
      warn("negative", i);
      x = 0;
    }
    c[i] = c[i] / (1 + x);
  }
}

KERNEL int k_counts_warnings(int n, double* a) {
  int warnings = 0;
  for (int i = 0; i < n; i++) { // expect: region vectorized sometimes-original
    if (a[i] < 0) warn("in place", warnings++);
    a[i] = 1 / (3 + a[i]);
  }
  return warnings;
}

KERNEL void k_unknown_case(int n, const int32_t* kind, const double* b, double* c) {
  for (int i = 0; i < n; i++) { // expect: region vectorized sometimes-original
    double gain = 0;
    switch (kind[i] >> 5) {
    case 0: gain = b[i] / 3; break;
    case 1: gain = 1 / (2 - b[i]); break;
    default: warn("unknown kind", i);
    }
    c[i] = gain / (1 + gain * gain);
  }
}

KERNEL int k_prints_and_returns(int n, const double* a, double* c) {
  for (int i = 0; i < n; i++) { // expect: region vectorized
    if (a[i] < 0) {
      warn("giving up", i);
      return -1;
    }
    c[i] = c[i] / (1 + a[i]);
  }
  return 0;
}

KERNEL void k_checks_index(int n, int limit, const int32_t* y, const double* b, double* c) {
  for (int i = 0; i < n; i++) { // expect: region limit=size vectorized
    const int k = y[i];
    if (k < 0 || k >= limit) fail(i);
    c[i] = b[k] / (2 + c[i]);
  }
}

KERNEL void k_traces(int n, const double* b, double* c) {
  for (int i = 0; i < n; i++) { // expect: region tracing=size vectorized sometimes-original always-leaves
    if (tracing) warn("row", i);
    for (int j = 0; j < n; j++) c[i * n + j] += b[j * n + i]; // expect: region vectorized
  }
}

KERNEL void k_invariant_real(int n, double step, double* c) {
  for (int i = 0; i < n; i++) { // expect: region vectorized sometimes-original
    if (step < 0) warn("backwards", i);
    c[i] = c[i] * step;
  }
}

static double softened(double x, int where) {
  double terms[3] = {x, x * x, x * x * x};
  if (x < 0) {
    printf("%a %a %a\n", terms[0], terms[1], terms[2]);
    warn("in a helper", where);
    return 0;
  }
  const double u = terms[0] / 3 + terms[1] / 5 + terms[2] / 7;
  const double v = (u + 1) / (terms[1] + 2) - (u - 1) / (terms[2] + 3);
  return (u * v + 1) / (u + 4) + (v * v - u) / (v * v + 5) + (u * u - v) / (u * u + 6);
}

KERNEL void k_helper_warns(int n, const double* a, double* c) {
  for (int i = 0; i < n; i++) // expect: region vectorized sometimes-original
    c[i] = softened(a[i], i);
}

/* The test cannot go ahead of the loop, so a variant leaves by the exit itself. */
KERNEL void k_fails_on_own_result(int n, const double* a, double* c) {
  for (int i = 1; i < n; i++) { // expect: region
    for (int j = 0; j < n; j++) c[i * n + j] = a[i * n + j] / 3;
    if (c[(i - 1) * n] < 0) fail(i);
  }
}

KERNEL void k_warns_of_own_result(int n, const double* a, double* c) {
  for (int i = 1; i < n; i++) { // expect: region sometimes-original tests-own-store
    for (int j = 0; j < n; j++) c[i * n + j] = a[i * n + j] / 3; // expect: region vectorized
    if (c[(i - 1) * n] < 0) warn("row before", i);
  }
}

/* After the warning, a later run of the inner loop reaches `total` in two ways. */
KERNEL double k_warning_moves_pointer(int n, const double* a, double* sink) {
  double total = 0;
  for (int pass = 0; pass < 3; pass++) { // expect: stays calls printf
    for (int i = 0; i < n; i++) {        // expect: region sometimes-original
      if (a[pass * n + i] < 0) warn("redirected", i), sink = &total;
      *sink += a[i] / 3;
      total = total / 2 + 1;
    }
    printf("pass %d\n", pass);
  }
  return total;
}

KERNEL void k_reports_progress(int n, double* c) {
  for (int step = 0; step < n; step++) {        // expect: stays calls warn
    for (int i = 0; i < n; i++) c[i] = c[i] / 3; // expect: region vectorized
    if (step % 16 == 0) warn("step", step);
  }
}

KERNEL void k_always_prints(int n, double* c) {
  for (int i = 0; i < n; i++) { // expect: stays calls printf
    if (c[i] < 0) warn("negative", i);
    c[i] += 1;
    printf("%d ", i);
  }
}

static int depth(int n) { return n < 2 ? n : depth(n / 2) + depth(n / 3); }

KERNEL void k_recurses(int n, int32_t* x) {
  for (int i = 0; i < n; i++) x[i] = depth(x[i]); // expect: stays calls depth
}

KERNEL void k_constant_length(int n, const double* a, double* c) {
  const int together = 4;
  for (int i = 0; i < n; i++) { // expect: region vectorized
    double sums[together];
    for (int g = 0; g < together; g++) sums[g] = 0;
    for (int k = 0; k < n; k++)
      for (int g = 0; g < together; g++) sums[g] += a[k * n + i + g];
    c[i] = sums[0] * sums[1] - sums[2] * sums[3];
  }
}

/* A length that is too much for a variant is a side exit. */
KERNEL void k_variable_length(int n, int length, const double* a, double* c) {
  for (int i = 0; i < n; i++) { // expect: region length=size vectorized sometimes-original always-leaves
    double row[length];
    for (int k = 0; k < length; k++) row[k] = a[i + k] / 3; // expect: region vectorized
    for (int k = 0; k < length; k++) c[i] = c[i] / 2 + row[length - 1 - k];
  }
}

KERNEL double k_keeps_earlier_block(int n, const double* a) {
  const double* before = a;
  double sum = 0;
  for (int i = 0; i < n; i++) { // expect: stays allocates on the stack
    double* block = __builtin_alloca(2 * sizeof *block);
    block[i % 2] = a[i], block[1 - i % 2] = 0;
    sum += before[0] * block[1];
    before = block;
  }
  return sum;
}

static void spoil(int round, int where, double value) {
  tracing = round == 3;
  if (round != 3) return;
  data.a[where] = value;
  data.y[where] = 1 << 30;
}

#define CHECK_SPOILED(where, value, call)                                                          \
  for (volatile int round = 0; round < 2 * ROUNDS; round++) {                                      \
    refill(round), spoil(round, where, value);                                                     \
    if (setjmp(recovery) == 0) call;                                                               \
    show(#call, 0);                                                                                \
  }

int main(void) {
  const int many = hidden(301), side = hidden(37);
  CHECK_SPOILED(0, -1, k_fails(many, data.a, data.c));
  CHECK_SPOILED(many - 1, -1, k_fails(many, data.a, data.c));
  CHECK_SPOILED(15, NAN, k_fails(many, data.a, data.c));
  CHECK_SPOILED(16, -1, k_warns(many, data.a, data.c));
  CHECK_SPOILED(0, 0, k_warns(many, data.b, data.c));
  CHECK_SPOILED(many - 1, -1, printf("%d\n", k_counts_warnings(many, data.a)));
  CHECK_SPOILED(7, 0, k_unknown_case(many, data.y, data.b, data.c));
  CHECK_SPOILED(100, -1, printf("%d\n", k_prints_and_returns(many, data.a, data.c)));
  CHECK_SPOILED(200, 0, k_checks_index(many, hidden(64), data.y, data.b, data.c));
  CHECK_SPOILED(0, 0, k_traces(side, data.b, data.c));
  CHECK_SPOILED(0, -1, k_invariant_real(side, data.a[0], data.c));
  CHECK_SPOILED(31, -1, k_helper_warns(many, data.a, data.c));
  CHECK_SPOILED(5 * side, -1, k_fails_on_own_result(side, data.a, data.c));
  CHECK_SPOILED(5 * side, -1, k_warns_of_own_result(side, data.a, data.c));
  CHECK_SPOILED(3, -1, printf("%a\n", k_warning_moves_pointer(side, data.a, data.c)));
  CHECK(k_reports_progress(side, data.c));
  CHECK(k_always_prints(side, data.b));
  CHECK(k_recurses(side, data.x));
  CHECK(k_constant_length(side, data.a, data.c));
  CHECK(k_variable_length(side, hidden(round == 3 ? 2049 : 19), data.a, data.c));
  CHECK_VALUE(k_keeps_earlier_block(side, data.a));
  return 0;
}
