// A loop is skipped if the compiler would call a vector library in it.
//
// RUN: %embed -O2 -fno-math-errno | count 0
// RUN: grep loopswap_enter host.ll
//
// RUN: %embed -O2 -fno-math-errno -fveclib=libmvec | count 0
// RUN: not grep loopswap_enter host.ll
// RUN: FileCheck %s < k.c.json
// CHECK: rounding -fveclib changes

double exp(double);

void f(int n, double* a) {
  while (n--) a[n] = exp(a[n]);
}
