void kernel(long n, double a[restrict][512], double b[restrict][512], double c[restrict][512]) {
  for (long j = 0; j < n; ++j)
    for (long k = 0; k < n; ++k)
      for (long i = 0; i < n; ++i) c[i][j] += a[i][k] * b[k][j];
}
