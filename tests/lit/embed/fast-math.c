// Both the original and the copy keep the freedom that -ffast-math gives.
//
// RUN: %embed -O2 -march=haswell -ffast-math --kernel dot | count 0
// RUN: FileCheck %s --check-prefix HOST < host.ll
// RUN: %region | FileCheck %s

// HOST: llvm.vector.reduce.fadd
// CHECK: call reassoc {{.*}}llvm.fma
float dot(int n, float* a, float* b) {
  float sum = 0;
  for (int i = 0; i < n; i++) sum += a[i] * b[i];
  return sum;
}
