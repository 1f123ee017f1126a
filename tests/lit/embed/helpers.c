// A large callee is inlined into the copy, and the original goes on calling it.
//
// RUN: %embed -O1 | count 0
// RUN: grep -E '"(kernel|line|outer_line|reason)"' k.c.json | FileCheck %s --match-full-lines
// RUN: FileCheck %s --check-prefix HOST --implicit-check-not arithmetic.fence < host.ll
// RUN: %region | not grep -E 'call .*@(large|clear)|arithmetic.fence'

#define FOUR(text) text text text text
#define STEPS(x) FOUR(FOUR(FOUR(x = x * 3 + (x >> 5);)))

// About 3,000 instructions.
unsigned large(unsigned x) {
  FOUR(FOUR(STEPS(x)))
  return x;
}

void clear(double* row, double x) {
  for (int s = 0; s < 5; s++) row[s] = 0;
  FOUR(FOUR(row[1] = row[1] * x + row[2]; row[2] /= row[1];))
}

// HOST-LABEL: define {{.*}} @lines(
// HOST-COUNT-2: call i32 @large(
// CHECK:      "kernel": "lines",
// CHECK-NEXT: "line": [[@LINE+8]],
// CHECK-NEXT: "kernel": "lines",
// CHECK-NEXT: "line": [[@LINE+8]],
// CHECK-NEXT: "outer_line": [[@LINE+5]],
// CHECK-NEXT: "kernel": "lines",
// CHECK-NEXT: "line": [[@LINE+6]],
// CHECK-NEXT: "outer_line": [[@LINE+2]],
void lines(int n, unsigned* a, double* work, double x) {
  for (int j = 0; j < n; j++) {
    clear(work, x);
    for (int i = 1; i < n; i++) a[j * n + i] += large(a[j * n + i - 1]);
    for (int i = n; i > 0; i--) a[j * n + i - 1] += large(a[j * n + i]);
  }
}

// CHECK-NEXT: "kernel": "clear",
// CHECK-NEXT: "line": {{[0-9]+}},
// CHECK-NEXT: "reason": "is too short to be worth tuning",
// CHECK-NEXT: "kernel": "too_large",
// CHECK-NEXT: "line": [[@LINE+3]],
// CHECK-NEXT: "reason": "has more than 15000 instructions",
void too_large(int n, unsigned* a) {
  for (int i = 0; i < n; i++) {
    FOUR(a[i] = large(large(a[i]));)
  }
}

double tabulate(const double* a, int i) {
  double table[4096];
  FOUR(FOUR(table[i++ & 4095] = a[0];))
  return table[(i - 2) & 4095];
}

// CHECK-NEXT: "kernel": "large_local",
// CHECK-NEXT: "line": [[@LINE+3]],
// CHECK-NEXT: "reason": "calls a function that needs locals which a variant cannot have",
void large_local(int n, double* a) {
  for (int i = 0; i < n; i++) a[i] = tabulate(a + i, i);
}
