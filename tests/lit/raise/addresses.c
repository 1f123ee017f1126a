// As much of an address as is affine stays so.
//
// RUN: %emit-ir %s -o %t.bc
// RUN: %raise %t.bc --size n=10 --size m=4 --print loops > %t
// RUN: %golden < %t

#include "region.h"

REGION(partly_indirect) {
  for (int i = 0; i < n; i++) a[x[i] + i] = 0;
  return 1;
}
// CHECK-LABEL: case partly_indirect:
// CHECK-NEXT: for i in 0 .. 9 {
// CHECK-NEXT:   a[8*i @ sext<i64>(x[4*i]) * 8] = 0.0
// CHECK-NEXT: }

REGION(wrapping) {
  for (int i = 0; i < n; i++) a[(unsigned char)(i * 100)] = 0;
  return 1;
}
// CHECK-LABEL: case wrapping:
// CHECK-NEXT: for i in 0 .. 9 {
// CHECK-NEXT:   a[0 @ zext<i64>(i8(100*i)) * 8] = 0.0
// CHECK-NEXT: }

REGION(row_from_data) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) a[x[i] * m + j] = 0;
  return 1;
}
// CHECK-LABEL: case row_from_data:
// CHECK-NEXT: for i in 0 .. 9 {
// CHECK-NEXT:   m_value[i] = x[4*i]
// CHECK-NEXT:   let m = m_value[i] {
// CHECK-NEXT:     for j in 0 .. 3 {
// CHECK-NEXT:       a[8*j + 32*m] = 0.0
// CHECK-NEXT:     }
// CHECK-NEXT:   }
// CHECK-NEXT: }

REGION(bound_from_data) {
  for (int i = 0; i < n; i++)
    for (int k = 0; k < x[i]; k++) a[k] = 0;
  return 1;
}
// CHECK-LABEL: case bound_from_data:
// CHECK-NEXT: for i in 0 .. 9 {
// CHECK-NEXT:   m_value[i] = x[4*i]
// CHECK-NEXT:   let m = m_value[i] {
// CHECK-NEXT:     for k in 0 .. m - 1 {
// CHECK-NEXT:       a[8*k] = 0.0
// CHECK-NEXT:     }
// CHECK-NEXT:   }
// CHECK-NEXT: }

REGION(row_pointers) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) rows[i][j] = 0;
  return 1;
}
// CHECK-LABEL: case row_pointers:
// CHECK-NEXT: for i in 0 .. 9 {
// CHECK-NEXT:   for j in 0 .. 3 {
// CHECK-NEXT:     rows[8*i][8*j] = 0.0
// CHECK-NEXT:   }
// CHECK-NEXT: }

REGION(periodic) {
  for (int i = 0; i < n; i++) x[(i + 1) % n] = i;
  return 1;
}
// CHECK-LABEL: case periodic:
// CHECK-NEXT: for i in 0 .. 9 {
// CHECK-NEXT:   if (i >= 9) {
// CHECK-NEXT:     x[4*i - 36] = i32(i)
// CHECK-NEXT:   }
// CHECK-NEXT:   if (i <= 8) {
// CHECK-NEXT:     x[4*i + 4] = i32(i)
// CHECK-NEXT:   }
// CHECK-NEXT: }

REGION(upwind) {
  for (int i = 0; i < n; i++) x[a[i] > 0 ? i - 1 : i + 1] = 0;
  return 1;
}
// CHECK-LABEL: case upwind:
// CHECK-NEXT: for i in 0 .. 9 {
// CHECK-NEXT:   cmp1[i] = a[8*i] > 0.0
// CHECK-NEXT:   if (cmp1[i]) x[4*i - 4] = 0
// CHECK-NEXT:   if (cmp1[i] ^ true) x[4*i + 4] = 0
// CHECK-NEXT: }
