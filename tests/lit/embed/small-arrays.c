// In the original, small arrays still go into registers and a static is still folded.
//
// RUN: %embed -O2 | count 0
// RUN: not grep -E '@width|%%(stencil|sums) = alloca' host.ll
// RUN: %region | FileCheck %s

static int width = 4;

// CHECK-DAG: %sums,
// CHECK-DAG: i32 %width
// CHECK-DAG: %stencil = alloca
// CHECK-DAG: llvm.lifetime.start
double kernel(int n, const double* a) {
  double sums[4] = {0};
  for (int i = 0; i < n; i++) {
    double stencil[4];
    for (int s = 0; s < 4; s++) stencil[s] = a[i * width + s];
    for (int s = 0; s < 4; s++) sums[s] += stencil[3 - s];
  }
  return sums[0] * sums[1] - sums[2] * sums[3];
}
