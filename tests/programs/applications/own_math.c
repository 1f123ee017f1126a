/* Built twice: with OWN, into a math library that no lookup by name can find. */
#include <math.h>
#include <stdio.h>

#ifdef OWN
__attribute__((visibility("hidden"))) float log10f(float x) { return x + 1; }
__attribute__((visibility("hidden"))) double exp(double x) { return x + 2; }
#else
static void kernel(int n, float gain, int last, const double* a, double* b, double* c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= last; j++) b[2 * i + j] = log10f(gain) + 10 * exp(j) + 100 * exp(a[i]);
  /* The compiler learns `j` by unrolling. */
  for (int i = 0; i < n; i++)
    for (int j = 0; j < 2; j++) c[2 * i + j] = exp(j) + 100 * exp(a[i]);
}

int main(void) {
  static double a[100], b[200], c[200];
  const volatile int n = 100, one = 1;
  a[99] = one - 1;
  kernel(n, one, one, a, b, c);
  printf("%g %g %g\n", b[0], b[199], c[199]);
}
#endif
