// A variable is carried only if its value has no closed form.
//
// RUN: %emit-ir %s -o %t.bc
// RUN: %raise %t.bc --size n=10 --size m=4 --print loops > %t
// RUN: %golden < %t

#include "region.h"

REGION(sums) {
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int j = 0; j < n; j++)
      for (int k = 0; k < m; k++) sum += a[j] * a[k];
    b[i] = sum;
  }
  return 1;
}
// CHECK-LABEL: case sums:
// CHECK-NEXT: for i in 0 .. 9 {
// CHECK-NEXT:   sum[i] = 0.0
// CHECK-NEXT:   for j in 0 .. 9 {
// CHECK-NEXT:     for k in 0 .. 3 {
// CHECK-NEXT:       sum[i] = sum[i] + a[8*j] * a[8*k]
// CHECK-NEXT:     }
// CHECK-NEXT:   }
// CHECK-NEXT:   b[8*i] = sum[i]
// CHECK-NEXT: }

REGION(step_from_outer_counter) {
  for (int c = 0; c < n; c++)
    for (int r = 0, level = 7; r < m; r++, level += c) x[r] = level;
  return 1;
}
// CHECK-LABEL: case step_from_outer_counter:
// CHECK-NEXT: for c in 0 .. 9 {
// CHECK-NEXT:   for r in 0 .. 3 {
// CHECK-NEXT:     x[4*r] = 7 + i32(r) * i32(c)
// CHECK-NEXT:   }
// CHECK-NEXT: }

REGION(counter_after_the_loop) {
  int r = -7;
  for (int c = 0; c < n; c++)
    for (r = 0; r < c; r++) x[r]++;
  out[0] = r;
  return 1;
}
// CHECK-LABEL: case counter_after_the_loop:
// CHECK-NEXT: for c in 0 .. 9 {
// CHECK-NEXT:   for r in 0 .. c - 1 {
// CHECK-NEXT:     x[4*r] = x[4*r] + 1
// CHECK-NEXT:   }
// CHECK-NEXT: }
// CHECK-NEXT: out[0] = 9

REGION(swapped) {
  double p = 1, q = 2;
  for (int i = 0; i < n; i++) {
    a[i] = p;
    double h = p;
    p = q;
    q = h;
  }
  return 1;
}
// CHECK-LABEL: case swapped:
// CHECK-NEXT: q = 2.0
// CHECK-NEXT: p = 1.0
// CHECK-NEXT: for i in 0 .. 9 {
// CHECK-NEXT:   a[8*i] = p
// CHECK-NEXT:   held[i] = q
// CHECK-NEXT:   q = p
// CHECK-NEXT:   p = held[i]
// CHECK-NEXT: }
