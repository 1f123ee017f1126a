// A complex product is straight-line code in the tree, and its variants call the function that the
// original is bound to.
//
// RUN: %embed -O2 --kernel product | count 0
// RUN: FileCheck %s --check-prefix HOST < %t/host.ll
// RUN: %opt %t/k.c.0.bc --size n=40 --schedule 'vectorize(i, 4)' --stop-after schedule \
// RUN:   --check-values --print loops | FileCheck %s --implicit-check-not 'if ('

void product(int n, const _Complex double* a, _Complex double* b) {
  for (int i = 0; i < n; i++) b[i] *= a[i];
}

// HOST: @loopswap.functions = {{.*}} ptr @__muldc3

// CHECK: vector i.v
// CHECK: __muldc3.0<f64>(
// CHECK: __muldc3.1<f64>(
