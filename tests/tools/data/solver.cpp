// The source that solver.trace refers to.
void multiply(int n, const double* a, const double* b, double* c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) // </script><b>bold</b>
        c[i * n + j] += a[i * n + k] * b[k * n + j];
}
