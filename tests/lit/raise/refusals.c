// A refusal gives the line and the reason.
//
// RUN: %emit-ir %s -o %t.bc
// RUN: %raise %t.bc --size n=10 --size m=4 --expect-error | FileCheck %s

#include "region.h"

int rand(void);

// CHECK-LABEL: case opaque_call:
REGION(opaque_call) {
  for (int i = 0; i < n; i++) {
    // CHECK-NEXT: unsupported: line [[@LINE+1]]: {{.*}}the loop calls rand
    x[i] = rand();
  }
  return 1;
}

// CHECK-LABEL: case volatile_store:
REGION(volatile_store) {
  for (int i = 0; i < n; i++) {
    // CHECK-NEXT: unsupported: line [[@LINE+1]]: {{.*}}volatile
    *(volatile int*)x = i;
  }
  return 1;
}

// CHECK-LABEL: case long_double:
REGION(long_double) {
  for (int i = 0; i < n; i++) {
    // CHECK-NEXT: unsupported: line [[@LINE+1]]: {{.*}}the type
    a[i] = a[i] * 1.1L;
  }
  return 1;
}

// CHECK-LABEL: case escaping_array:
REGION(escaping_array) {
  for (int i = 0; i < n; i++) {
    double w[99];
    // CHECK-NEXT: unsupported: line [[@LINE+1]]: {{.*}}local array w
    rows[i] = w;
  }
  return 1;
}
