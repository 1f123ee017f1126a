// Compound operations are expanded into plain ones.
//
// RUN: %emit-ir %s -o %t.bc
// RUN: %raise %t.bc --size n=10 --size m=4 --print loops > %t
// RUN: %golden < %t

#include "region.h"

REGION(copy) {
  for (int i = 0; i < m; i++) __builtin_memcpy(a + i * n, b, n * sizeof *a);
  return 1;
}
// CHECK-LABEL: case copy:
// CHECK-NEXT: for i in 0 .. 3 {
// CHECK-NEXT:   for element in 0 .. 9 {
// CHECK-NEXT:     a[8*element + 80*i] = b[8*element]
// CHECK-NEXT:   }
// CHECK-NEXT: }

REGION(overlapping_move) {
  for (int i = 0; i < m; i++) __builtin_memmove(a + i, a + 2, n * sizeof *a);
  return 1;
}
// CHECK-LABEL: case overlapping_move:
// CHECK-NEXT: for i in 0 .. 3 {
// CHECK-NEXT:   for element in 0 .. 9 {
// CHECK-NEXT:     if (i >= 3) {
// CHECK-NEXT:       t[i][element] = a[-8*element + 88]
// CHECK-NEXT:     }
// CHECK-NEXT:     if (i <= 2) {
// CHECK-NEXT:       t[i][element] = a[8*element + 16]
// CHECK-NEXT:     }
// CHECK-NEXT:     if (i >= 3) {
// CHECK-NEXT:       a[8*i - 8*element + 72] = t[i][element]
// CHECK-NEXT:     }
// CHECK-NEXT:     if (i <= 2) {
// CHECK-NEXT:       a[8*element + 8*i] = t[i][element]
// CHECK-NEXT:     }
// CHECK-NEXT:   }
// CHECK-NEXT: }

REGION(class_tests) {
  for (int i = 0; i < n; i++) {
    double v = i < 3 ? a[i] / 0.0 : i < 6 ? a[i] * 1e-310 : a[i];
    x[i] = __builtin_isfpclass(v, 0x204) + 2 * __builtin_isfpclass(v, 0x090) +
           4 * __builtin_isfpclass(v, 0x008) + 8 * __builtin_isnan(v * 0);
  }
  return 1;
}
// CHECK-LABEL: case class_tests:
// CHECK-NEXT: for i in 0 .. 9 {
// CHECK-NEXT:   if (i <= 2) {
// CHECK-NEXT:     cond10[i] = a[8*i] / 0.0
// CHECK-NEXT:   }
// CHECK-NEXT:   if (i >= 3 && i <= 5) {
// CHECK-NEXT:     cond10[i] = a[8*i] * 1e-310
// CHECK-NEXT:   }
// CHECK-NEXT:   if (i >= 6) {
// CHECK-NEXT:     cond10[i] = a[8*i]
// CHECK-NEXT:   }
// CHECK-NEXT:   $1 = bitcast<i64>(cond10[i])
// CHECK-NEXT:   $2 = bitcast<i64>(cond10[i] * 0.0)
// CHECK-NEXT:   x[4*i] = zext<i32>(ult($1 - -4503599627370496, 1) | ult($1 - 9218868437227405312, 1)) + 2 * zext<i32>(ult($1 - -9223372036854775807, 4503599627370495) | ult($1 - 1, 4503599627370495)) + 4 * zext<i32>(ult($1 - -9218868437227405312, 9214364837600034816)) + 8 * zext<i32>(ult($2 - -2251799813685248, 2251799813685248) | (ult($2 - 9221120237041090560, 2251799813685248) | (ult($2 - -4503599627370495, 2251799813685247) | ult($2 - 9218868437227405313, 2251799813685247))))
// CHECK-NEXT: }
