/* Built twice: with OWN, into a math library that no lookup by name can find. */
#include <math.h>
#include <stdio.h>

#ifdef OWN
__attribute__((visibility("hidden"))) float log10f(float x) { return x + 1; }
__attribute__((visibility("hidden"))) double exp(double x) { return x + 2; }
#else
/* The compiler learns `gain` by inlining, and `j` by unrolling. */
static void kernel(int n, float gain, const double* a, double* b) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < 2; j++) b[2 * i + j] = log10f(gain) + 10 * exp(j) + 100 * exp(a[i]);
}

int main(void) {
  static double a[100], b[200];
  const volatile int n = 100;
  kernel(n, 1, a, b);
  printf("%g %g\n", b[0], b[199]);
}
#endif
