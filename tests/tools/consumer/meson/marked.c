#include <loopswap/kernel.h>
#include <stdio.h>

LOOPSWAP_KERNEL void addTransposed(int n, const double* in, double* out) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) out[j * n + i] += in[i * n + j];
}

int main(void) {
  enum { size = 50 };
  static double in[size * size], out[size * size];
  for (int i = 0; i < size * size; i++) in[i] = 1.0 / (i + 1);
  for (int call = 0; call < 4; call++) addTransposed(size, in, out);
  for (int i = 0; i < size * size; i += 97) printf("%a\n", out[i]);
  return 0;
}
