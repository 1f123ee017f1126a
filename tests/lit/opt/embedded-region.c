// The tool takes a region as the plugin embeds it, and runs the whole list on it.
//
// RUN: %embed -O2 --kernel scale | count 0
// RUN: %opt k.c.0.bc --size n=20 --data factor=0.5 --schedule 'vectorize(i, 4)' --target avx2 \
// RUN:   --verify-each --check-values | FileCheck %s
// CHECK: loopswap_variant:
// CHECK: vmulpd {{.*}}ymm

void scale(int n, double factor, double* a, const double* b) {
  for (int i = 0; i < n; i++) a[i] = factor * b[i];
}
