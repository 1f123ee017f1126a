// A bound that is not folded becomes a parameter, with the assumptions that the tree needs.
// Each function starts at line 1, so that the expected trees do not depend on their place here.
//
// RUN: %emit-ir %s -o %t.bc
// RUN: %raise %t.bc --bound n=10 --size m=4 > %t
// RUN: %golden < %t

#include "region.h"

REGION(lower_bound) {
#line 1
  for (int i = n; i <= 20; i++) x[i] = n;
  return 1;
}
// CHECK-LABEL: case lower_bound:
// CHECK-NEXT: inputs 7
// CHECK-NEXT: param n input 0 typical 10
// CHECK-NEXT: array x i32 memory input 4 strides [1]
// CHECK-NEXT: for i in n .. 20 @line(1) {
// CHECK-NEXT:   x[4*i] = i32(n) @line(1)
// CHECK-NEXT: }

REGION(not_equal) {
#line 1
  for (int i = 0; i != n; i++) x[i] = 0;
  return 1;
}
// CHECK-LABEL: case not_equal:
// CHECK-NEXT: inputs 7
// CHECK-NEXT: param n input 0 typical 10
// CHECK-NEXT: assume n >= 0
// CHECK-NEXT: array x i32 memory input 4 strides [1]
// CHECK-NEXT: for i in 0 .. n - 1 @line(1) {
// CHECK-NEXT:   x[4*i] = 0 @line(1)
// CHECK-NEXT: }

REGION(collapsed) {
#line 1
  for (long c = n; c <= 30; c++) {
    int q = c / m, r = c - c / m * m;
    x[q * 9 + r] = 0;
  }
  return 1;
}
// CHECK-LABEL: case collapsed:
// CHECK-NEXT: inputs 7
// CHECK-NEXT: param n input 0 typical 10
// CHECK-NEXT: assume n >= 0
// CHECK-NEXT: array x i32 memory input 4 strides [1]
// CHECK-NEXT: for i in ceil(n - 3, 4) .. 7 @line(1) {
// CHECK-NEXT:   for j in max(0, n - 4*i) .. min(3, -4*i + 30) @line(1) {
// CHECK-NEXT:     x[36*i + 4*j] = 0 @line(3)
// CHECK-NEXT:   }
// CHECK-NEXT: }
