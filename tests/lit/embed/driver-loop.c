// A loop that only drives kernels is left to call them.
//
// RUN: %embed -O2 | count 0
// RUN: FileCheck %s --check-prefixes CHECK,HAS < k.c.json
// RUN: FileCheck %s --check-prefixes CHECK,LACKS < k.c.json

// CHECK-LABEL: "regions"
// HAS-DAG: "scale"
// HAS-DAG: "rows"
// LACKS-NOT: "drive"
// CHECK-LABEL: "skipped"

void scale(int n, double* a) {
  for (int i = 0; i < n; i++) a[i] *= 0.5;
}

void drive(int n, double* a) {
  for (int r = 0; r < n; r++) {
    scale(n, a);
    a[r] = r;
  }
}

void rows(int n, double* a) {
  for (int r = 0; r < n; r++) scale(n, a + r * n);
}
