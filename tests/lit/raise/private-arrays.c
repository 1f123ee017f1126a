// A private array goes into registers if it is small, and otherwise into a local.
//
// RUN: %emit-ir %s -o %t.bc
// RUN: %raise %t.bc --size n=10 --size m=4 --print loops > %t
// RUN: %golden < %t

#include "region.h"

REGION(small) {
  for (int i = 0; i < n; i++) {
    double w[2];
    for (int k = 0; k < 2; k++) w[k] = a[i + k];
    b[i] = w[0] * w[1];
  }
  return 1;
}
// CHECK-LABEL: case small:
// CHECK-NEXT: for i in 0 .. 9 {
// CHECK-NEXT:   b[8*i] = a[8*i] * a[8*i + 8]
// CHECK-NEXT: }

REGION(large) {
  for (int i = 0; i < n; i++) {
    int w[30];
    for (int k = 0; k < 30; k++) w[k] = k;
    y[i] = w[i];
  }
  return 1;
}
// CHECK-LABEL: case large:
// CHECK-NEXT: for i in 0 .. 9 {
// CHECK-NEXT:   for k in 0 .. 29 {
// CHECK-NEXT:     w[i][4*k] = i32(k)
// CHECK-NEXT:   }
// CHECK-NEXT:   y[4*i] = w[i][4*i]
// CHECK-NEXT: }
