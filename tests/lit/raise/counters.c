// Loops are counted with the variables of the source.
//
// RUN: %emit-ir %s -o %t.bc
// RUN: %raise %t.bc --size n=10 --size m=4 --print loops > %t
// RUN: %golden < %t

#include "region.h"

REGION(triangle) {
  for (int i = 0; i < n; i++)
    for (int j = i + 1; j < n; j++) a[i * n + j] = 0;
  return 1;
}
// CHECK-LABEL: case triangle:
// CHECK-NEXT: for i in 0 .. 9 {
// CHECK-NEXT:   for j in i + 1 .. 9 {
// CHECK-NEXT:     a[80*i + 8*j] = 0.0
// CHECK-NEXT:   }
// CHECK-NEXT: }

REGION(downwards) {
  for (int i = n - 1; i >= 0; i--) x[i] = i;
  return 1;
}
// CHECK-LABEL: case downwards:
// CHECK-NEXT: for i in -9 .. 0 {
// CHECK-NEXT:   x[-4*i] = i32(-i)
// CHECK-NEXT: }

REGION(not_equal) {
  for (unsigned i = 1; i != n; i += 3) x[i] = 0;
  return 1;
}
// CHECK-LABEL: case not_equal:
// CHECK-NEXT: for i in 0 .. 2 {
// CHECK-NEXT:   x[12*i + 4] = 0
// CHECK-NEXT: }

REGION(exit_never_taken) {
  for (int i = 0; i < n; i++) {
    if (i >= n + m) return 2;
    x[i] = 0;
  }
  return 1;
}
// CHECK-LABEL: case exit_never_taken:
// CHECK-NEXT: for i in 0 .. 9 {
// CHECK-NEXT:   x[4*i] = 0
// CHECK-NEXT: }

REGION(test_at_the_end) {
  int i = 0;
  do x[i] = 0;
  while (++i < n);
  return 1;
}
// CHECK-LABEL: case test_at_the_end:
// CHECK-NEXT: for i in 0 .. 9 {
// CHECK-NEXT:   x[4*i] = 0
// CHECK-NEXT: }

REGION(two_tests) {
  for (int c = 0; c < n; c++)
    for (int r = 0; (r < c) & (r < m); r++) x[r] += c;
  return 1;
}
// CHECK-LABEL: case two_tests:
// CHECK-NEXT: for c in 0 .. 9 {
// CHECK-NEXT:   for r in 0 .. min(c - 1, 3) {
// CHECK-NEXT:     x[4*r] = x[4*r] + i32(c)
// CHECK-NEXT:   }
// CHECK-NEXT: }

REGION(tiles) {
  for (int t = 0; t < n; t += m)
    for (int i = t; i < MIN(t + m, n); i++) x[i] = 0;
  return 1;
}
// CHECK-LABEL: case tiles:
// CHECK-NEXT: for t in 0 .. 2 {
// CHECK-NEXT:   for i in 4*t .. min(4*t + 3, 9) {
// CHECK-NEXT:     x[4*i] = 0
// CHECK-NEXT:   }
// CHECK-NEXT: }

REGION(max_and_quotient) {
  for (int i = 0; i < n; i++)
    for (int j = MAX(i - 2, 0); j <= i / 2; j++) x[j] = 0;
  return 1;
}
// CHECK-LABEL: case max_and_quotient:
// CHECK-NEXT: for i in 0 .. 9 {
// CHECK-NEXT:   for j in max(i - 2, 0) .. floor(i, 2) {
// CHECK-NEXT:     x[4*j] = 0
// CHECK-NEXT:   }
// CHECK-NEXT: }

REGION(two_inductions) {
  int i = 1;
  for (long left = n; left > 0; left--, i++) x[i] = 0;
  return 1;
}
// CHECK-LABEL: case two_inductions:
// CHECK-NEXT: for i in 1 .. 10 {
// CHECK-NEXT:   x[4*i] = 0
// CHECK-NEXT: }

REGION(pointer_walk) {
  for (int i = 0; i < n; i++)
    for (double* end = a + m; a != end;) *a++ = 1;
  return 1;
}
// CHECK-LABEL: case pointer_walk:
// CHECK-NEXT: for i in 0 .. 9 {
// CHECK-NEXT:   for j in 0 .. 3 {
// CHECK-NEXT:     a[32*i + 8*j] = 1.0
// CHECK-NEXT:   }
// CHECK-NEXT: }

REGION(nothing_runs) {
  for (int i = 0; i < n; i++) {
    for (int j = n; j < i; j++) a[j] = 0;
    if (m > 4) b[i] = 0;
  }
  return 1;
}
// CHECK-LABEL: case nothing_runs:

// A loop that divides its counter becomes a nest.
REGION(collapsed) {
  for (int c = 0; c < n * m * 2; c++) a[c % m * 100 + c / m % n * 2 + c / m / n] = c;
  return 1;
}
// CHECK-LABEL: case collapsed:
// CHECK-NEXT: for k in 0 .. 1 {
// CHECK-NEXT:   for l in 0 .. 9 {
// CHECK-NEXT:     for j in 0 .. 3 {
// CHECK-NEXT:       a[800*j + 8*k + 16*l] = sitofp<f64>(i32(j + 40*k + 4*l))
// CHECK-NEXT:     }
// CHECK-NEXT:   }
// CHECK-NEXT: }

// The test of the count moves to the end, so that the nests are under no condition.
REGION(converging) {
  for (int sweep = 0; sweep < m; sweep++) {
    for (int i = 0; i < n; i++) b[i] = a[i];
    for (int j = 0; j < n; j++) a[j] = b[j] / 2;
    if (a[0] < 1) break;
  }
  return 1;
}
// CHECK-LABEL: case converging:
// CHECK-NEXT: do sweep {
// CHECK-NEXT:   for i in 0 .. 9 {
// CHECK-NEXT:     b[8*i] = a[8*i]
// CHECK-NEXT:   }
// CHECK-NEXT:   for j in 0 .. 9 {
// CHECK-NEXT:     a[8*j] = b[8*j] / 2.0
// CHECK-NEXT:   }
// CHECK-NEXT:   more[sweep] = 0 <= i64(-sweep + 2) ? (fcmp.11(a[0], 1.0) ? i32(sweep + 1) < 4 : false) : false
// CHECK-NEXT: } while more[sweep]
