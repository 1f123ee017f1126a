// A kernel is as ready to be inlined as it was.
//
// RUN: %embed -O2 -fno-unroll-loops --kernel kernel | count 0
// RUN: not grep 'call void @kernel' host.ll

void kernel(int n, int m, int p, double s, double t, double* a, double* b, double* c) {
  for (int i = 0; i < n; i++) a[i * m] = s * b[i * p] + t * c[i];
  for (int i = 0; i < n; i++) c[i * p] = s * b[i * m] + t * a[i];
}

void caller(int n, double* a, double* b, double* c) { kernel(n, 1, 1, 2, 3, a, b, c); }
