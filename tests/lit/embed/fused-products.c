// A product is fused into an FMA in both the original and the copy, or in neither.
//
// DEFINE: %{flags} =
// DEFINE: %{fused} =
// DEFINE: %{check} = %embed -O1 %{flags} | count 0 && \
// DEFINE:   %region > region.ll && not grep -E 'fmuladd|contract' region.ll && \
// DEFINE:   sed -n '/call.*llvm.fma/p' region.ll | count %{fused} && \
// DEFINE:   %cc -O1 %{flags} -S k.c -o host.s 2>&1 | count 0 && \
// DEFINE:   sed -n /vfmadd/p host.s | count %{fused}
//
// REDEFINE: %{flags} = -march=x86-64
// REDEFINE: %{fused} = 0
// RUN: %{check}
//
// REDEFINE: %{flags} = -march=haswell
// REDEFINE: %{fused} = 1
// RUN: %{check}
//
// REDEFINE: %{flags} = -mfma -ffp-contract=fast
// REDEFINE: %{fused} = 2
// RUN: %{check}
//
// REDEFINE: %{flags} = -mfma -ffp-contract=off
// REDEFINE: %{fused} = 0
// RUN: %{check}

void kernel(int n, float* a, float* b) {
  for (int i = 0; i < n; i++) {
    float p = a[i] * b[i];
    b[i] = 1 + p;
    a[i] += a[i] * 3;
  }
}
