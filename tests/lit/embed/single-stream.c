// A single streaming loop is skipped only if it has wide vectors and the user has not asked for it.
//
// RUN: %embed -O2 -march=haswell | count 0
// RUN: not grep loopswap_enter host.ll
// RUN: FileCheck %s < k.c.json
// CHECK: the compiler has already vectorized
//
// RUN: %embed -O2 -march=x86-64 | count 0
// RUN: grep loopswap_enter host.ll
//
// RUN: %embed -O2 -march=haswell --kernel kernel | count 0
// RUN: grep loopswap_enter host.ll

void kernel(int n, double* a, double* b) {
  for (int i = 0; i < n; i++) a[i] += 3 * b[i];
}
