/* Built twice: with OTHER, into a library whose exp is not glibc's. */
#include <errno.h>
#include <math.h>
#include <stdio.h>

#ifdef OTHER
double exp(double x) { return 1 + x; }
#else
/* With the divisions, the scalar original loses by far, however noisy the machine. */
__attribute__((noinline)) static void kernel(int n, const double* a, double* b) {
  for (int i = 0; i < n; i++) b[i] = exp(a[i]) / 3 / 5 / 7 / 9 / 11 / 13;
}

int main(void) {
  static double a[30000], b[30000];
  const volatile int n = 30000;
  for (int i = 0; i < n; i++) a[i] = i * 1e-4;
  a[77] = -1000;
  double sum = 0;
  int error = 0;
  for (int call = 0; call < 200; call++) {
    errno = 0;
    kernel(n, a, b);
    error = errno;
    sum += b[call] + b[n - 1 - call];
  }
  printf("%a %d\n", sum, error);
}
#endif
