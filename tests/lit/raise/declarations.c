// What a tree says beside its loops: its exit, and which arrays the language keeps apart.
// Each function starts at line 1, so that the expected trees do not depend on their place here.
//
// RUN: %emit-ir %s -o %t.bc
// RUN: %raise %t.bc --size n=10 --size m=4 > %t
// RUN: %golden < %t

#include "region.h"

// An early exit makes a `do` loop and an exit number.
REGION(early_exit) {
#line 1
  for (int i = 0; i < n; i++)
    if (x[i] > 5) {
      out[0] = i;
      return 2;
    }
  return 1;
}
// CHECK-LABEL: case early_exit:
// CHECK-NEXT: inputs 7
// CHECK-NEXT: array cleanup i32 local strides []
// CHECK-NEXT: array cmp1 i1 local strides [0]
// CHECK-NEXT: array idxprom i64 local strides []
// CHECK-NEXT: array left_by i32 local strides []
// CHECK-NEXT: array more i1 local strides [0]
// CHECK-NEXT: array out i64 outputs strides [1]
// CHECK-NEXT: array switch i32 local strides []
// CHECK-NEXT: array taken i1 local strides []
// CHECK-NEXT: array x i32 memory input 4 strides [1]
// CHECK-NEXT: do i @line(1) {
// CHECK-NEXT:   if (i >= 10) {
// CHECK-NEXT:     left_by = 0 @line(1)
// CHECK-NEXT:   }
// CHECK-NEXT:   if (i <= 9) {
// CHECK-NEXT:     cmp1[i] = 5 < x[4*i] @line(2)
// CHECK-NEXT:     idxprom = i @line(2)
// CHECK-NEXT:     if (cmp1[i]) left_by = 1 @line(2)
// CHECK-NEXT:   }
// CHECK-NEXT:   more[i] = 0 <= i64(-i + 9) ? cmp1[i] ^ true : false @line(1)
// CHECK-NEXT: } while more[i]
// CHECK-NEXT: taken = left_by == 1 @line(1)
// CHECK-NEXT: if (taken) out[0] = idxprom @line(3)
// CHECK-NEXT: if (taken) cleanup = 1 @line(4)
// CHECK-NEXT: if (left_by == 0) cleanup = 2 @line(4)
// CHECK-NEXT: switch = cleanup == 2 ? 1 : 2 @line(7)
// CHECK-NEXT: exit switch

REGION(types_and_restrict) {
#line 1
  for (int i = 0; i < n; i++) a[x[i]] = b[i], y[i] = 0;
  return 1;
}
// CHECK-LABEL: case types_and_restrict:
// CHECK-NEXT: inputs 7
// CHECK-NEXT: array a f64 memory input 2 strides [1]
// CHECK-NEXT: array b f64 memory input 3 strides [1]
// CHECK-NEXT: array x i32 memory input 4 strides [1]
// CHECK-NEXT: array y i32 memory input 5 strides [1]
// CHECK-NEXT: distinct a x
// CHECK-NEXT: distinct a y
// CHECK-NEXT: distinct b y
// CHECK-NEXT: distinct x y
// CHECK-NEXT: for i in 0 .. 9 @line(1) {
// CHECK-NEXT:   a[0 @ sext<i64>(x[4*i]) * 8] = b[8*i] @line(1)
// CHECK-NEXT:   y[4*i] = 0 @line(1)
// CHECK-NEXT: }

// Pointers that trade places a known number of times are back after every second iteration.
REGION(swapped_pointers) {
#line 1
  for (int t = 0; t < m; t++) {
    for (int i = 0; i < n; i++) a[i] = b[i + 1];
    double* h = a;
    a = b;
    b = h;
  }
  return 1;
}
// CHECK-LABEL: case swapped_pointers:
// CHECK-NEXT: inputs 7
// CHECK-NEXT: array a f64 memory input 2 strides [1]
// CHECK-NEXT: array b f64 memory input 3 strides [1]
// CHECK-NEXT: for t in 0 .. 1 @line(1) {
// CHECK-NEXT:   for i in 0 .. 9 @line(2) {
// CHECK-NEXT:     a[8*i] = b[8*i + 8] @line(2)
// CHECK-NEXT:   }
// CHECK-NEXT:   for i2 in 0 .. 9 @line(2) {
// CHECK-NEXT:     b[8*i2] = a[8*i2 + 8] @line(2)
// CHECK-NEXT:   }
// CHECK-NEXT: }

// Any other pointer that changes may lead anywhere, so nothing is distinct.
REGION(swapped_as_data_says) {
#line 1
  for (int t = 0; t < x[0]; t++) {
    for (int i = 0; i < n; i++) a[i] = b[i + 1];
    double* h = a;
    a = b;
    b = h;
  }
  return 1;
}
// CHECK-LABEL: case swapped_as_data_says:
// CHECK-NEXT: inputs 7
// CHECK-NEXT: array a f64 anywhere strides [1]
// CHECK-NEXT: array a2 i64 local strides []
// CHECK-NEXT: array a3 i64 local strides [0, 0]
// CHECK-NEXT: array b f64 anywhere strides [1]
// CHECK-NEXT: array b2 i64 local strides []
// CHECK-NEXT: array b3 i64 local strides [0, 0]
// CHECK-NEXT: array held i64 local strides [0, 0]
// CHECK-NEXT: array m_value i32 local strides []
// CHECK-NEXT: array x i32 memory input 4 strides [1]
// CHECK-NEXT: distinct a x
// CHECK-NEXT: b2 = input<i64>(3) @line(1)
// CHECK-NEXT: a2 = input<i64>(2) @line(1)
// CHECK-NEXT: m_value = x[0] @line(1)
// CHECK-NEXT: let m = m_value {
// CHECK-NEXT:   for t in 0 .. m - 1 @line(1) {
// CHECK-NEXT:     b3[m][t] = b2 @line(1)
// CHECK-NEXT:     a3[m][t] = a2 @line(1)
// CHECK-NEXT:     for i in 0 .. 9 @line(2) {
// CHECK-NEXT:       a[8*i @ a3[m][t]] = b[8*i + 8 @ b3[m][t]] @line(2)
// CHECK-NEXT:     }
// CHECK-NEXT:     held[m][t] = b2 @line(1)
// CHECK-NEXT:     b2 = a2 @line(1)
// CHECK-NEXT:     a2 = held[m][t] @line(1)
// CHECK-NEXT:   }
// CHECK-NEXT: }
