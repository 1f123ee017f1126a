// An affine condition becomes a guard, and one on data a predicate or a `let`.
//
// RUN: %emit-ir %s -o %t.bc
// RUN: %raise %t.bc --size n=10 --size m=4 --print loops > %t
// RUN: %golden < %t

#include "region.h"

REGION(affine) {
  for (int i = 0; i < n; i++)
    if (i != m) x[i] = 0;
  return 1;
}
// CHECK-LABEL: case affine:
// CHECK-NEXT: for i in 0 .. 9 {
// CHECK-NEXT:   if (i <= 3) {
// CHECK-NEXT:     x[4*i] = 0
// CHECK-NEXT:   }
// CHECK-NEXT:   if (i >= 5) {
// CHECK-NEXT:     x[4*i] = 0
// CHECK-NEXT:   }
// CHECK-NEXT: }

REGION(on_data) {
  for (int i = 0; i < n; i++)
    if (a[i] > 0) b[i] = a[i];
  return 1;
}
// CHECK-LABEL: case on_data:
// CHECK-NEXT: for i in 0 .. 9 {
// CHECK-NEXT:   if (a[8*i] > 0.0) b[8*i] = a[8*i]
// CHECK-NEXT: }

REGION(maximum) {
  int top = 0;
  for (int i = 0; i < n; i++)
    if (x[i] > top) top = x[i];
  y[0] = top;
  return 1;
}
// CHECK-LABEL: case maximum:
// CHECK-NEXT: top = 0
// CHECK-NEXT: for i in 0 .. 9 {
// CHECK-NEXT:   top = max(x[4*i], top)
// CHECK-NEXT: }
// CHECK-NEXT: y[0] = top

REGION(choice_of_pointers) {
  for (int i = 0; i < n; i++) b[i] = *(a[i] < a[i + 1] ? &a[i + 1] : &a[i]);
  return 1;
}
// CHECK-LABEL: case choice_of_pointers:
// CHECK-NEXT: for i in 0 .. 9 {
// CHECK-NEXT:   b[8*i] = a[8*i] < a[8*i + 8] ? a[8*i + 8] : a[8*i]
// CHECK-NEXT: }

REGION(around_a_loop) {
  for (int i = 0; i < n; i++)
    if (x[i] > 5)
      for (int j = 0; j < m; j++) a[j] = 0;
  return 1;
}
// CHECK-LABEL: case around_a_loop:
// CHECK-NEXT: for i in 0 .. 9 {
// CHECK-NEXT:   runs_value[i] = zext<i8>(5 < x[4*i])
// CHECK-NEXT:   let runs = runs_value[i] {
// CHECK-NEXT:     if (runs >= 1) {
// CHECK-NEXT:       for j in 0 .. 3 {
// CHECK-NEXT:         a[8*j] = 0.0
// CHECK-NEXT:       }
// CHECK-NEXT:     }
// CHECK-NEXT:   }
// CHECK-NEXT: }

REGION(only_errno) {
  for (int i = 0; i < n; i++) log(a[i]);
  return 1;
}
// CHECK-LABEL: case only_errno:
// CHECK-NEXT: for i in 0 .. 9 {
// CHECK-NEXT:   call[i] = log.errno(a[8*i])
// CHECK-NEXT: }
