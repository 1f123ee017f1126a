// The dispatch is dropped from an inlined copy that has become short, and no marker or fence is left.
//
// RUN: %embed -O2 | count 0
// RUN: FileCheck %s < host.ll
// RUN: not grep -E 'loopswap.marker|arithmetic.fence' host.ll

double dot(int n, double* a) {
  double s = 0;
  for (int i = 0; i < n; i++) s += a[i] * a[i];
  return s;
}

// CHECK-LABEL: double @three
// CHECK-NOT: loopswap
// CHECK-LABEL: {{^}}}
double three(double* a) { return dot(3, a); }

// CHECK-LABEL: double @many
// CHECK: loopswap_enter
// CHECK-LABEL: {{^}}}
double many(double* a) { return dot(3000, a); }
