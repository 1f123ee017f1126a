// Sweeps that follow each other become a run if they might gain from it, and stay regions too.
//
// RUN: %embed -O2 | count 0
// RUN: grep -E '"(kernel|line|run|run_line|skipped)"' k.c.json | FileCheck %s --match-full-lines

#define CELLS                                                                                      \
  for (int i = 0; i < n; i++)                                                                      \
    for (int j = 0; j < n; j++)
void report(void);

// CHECK:      "kernel": "shares",
// CHECK-NEXT: "line": [[@LINE+9]],
// CHECK-NEXT: "run": true
// CHECK-NEXT: "kernel": "shares",
// CHECK-NEXT: "line": [[@LINE+6]],
// CHECK-NEXT: "run_line": [[@LINE+5]]
// CHECK-NEXT: "kernel": "shares",
// CHECK-NEXT: "line": [[@LINE+5]],
// CHECK-NEXT: "run_line": [[@LINE+2]]
void shares(int n, int twice, double* a, double* b) {
  CELLS b[i * n + j] = a[i * n + j];
  if (twice) {
    CELLS a[i * n + j] += b[i * n + j];
  }
}

// A nest keeps the name of the kernel that it is written in, since pins go by that.
// CHECK-NEXT: "kernel": "chain",
// CHECK-NEXT: "line": [[@LINE+8]],
// CHECK-NEXT: "run": true
// CHECK-NEXT: "kernel": "produce",
// CHECK-NEXT: "line": [[@LINE+5]],
// CHECK-NEXT: "run_line": [[@LINE+4]]
// CHECK-NEXT: "kernel": "chain",
// CHECK-NEXT: "line": [[@LINE+6]],
// CHECK-NEXT: "run_line": [[@LINE+1]]
static void produce(int n, const double* a, double* t) { CELLS t[i * n + j] = a[i * n + j] / 3; }
void chain(int n, double* a) {
  double* t = __builtin_malloc(sizeof(double) * n * n);
  produce(n, a, t);
  CELLS a[i * n + j] += t[i * n + j];
  __builtin_free(t);
}

// Only a temporary on the heap justifies inlining a function of this size.
// CHECK-NEXT: "kernel": "calls_large",
// CHECK-NEXT: "line": [[@LINE+13]],
// CHECK-NEXT: "run": true
// CHECK-NEXT: "kernel": "polish",
// CHECK-NEXT: "line": [[@LINE+4]],
// CHECK-NEXT: "run_line": [[@LINE+9]]
#define FIVE(step) step step step step step
static void polish(int n, const double* t, double* a) {
  for (int i = 0; i < n; i++) {
    FIVE(FIVE(FIVE(a[i] = (a[i] + t[i]) / 3 - t[i] / a[i];)))
  }
}
void calls_large(int n, double* a) {
  double* t = __builtin_malloc(sizeof(double) * n);
  for (int i = 0; i < n; i++) t[i] = a[i] / 3;
  polish(n, t, a);
  __builtin_free(t);
}
// CHECK-NEXT: "kernel": "calls_large",
// CHECK-NEXT: "line": [[@LINE-5]],
// CHECK-NEXT: "run_line": [[@LINE-6]]

// CHECK-NOT: "run
void unrelated(int n, double* a, double* b) {
  CELLS a[i * n + j] = 1;
  CELLS b[i * n + j] = 2;
}

void exclusive(int n, int flag, double* a) {
  if (flag) {
    CELLS a[i * n + j] += 1;
  } else {
    CELLS a[i * n + j] *= 3;
  }
}

void call_between(int n, double* a) {
  CELLS a[i * n + j] += 1;
  report();
  CELLS a[i * n + j] *= 3;
}

void product(int n, double* a, double* c) {
  CELLS a[i * n + j] += 1;
  CELLS for (int k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * a[k * n + j];
}
// CHECK: "skipped": [],
