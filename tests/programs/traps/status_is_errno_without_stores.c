/* The loop stores nothing, and yet the status that it reads can change: it is errno. */
#include <errno.h>
#include <math.h>
#include <stdio.h>

enum { N = 4000 };

__attribute__((noinline))
double kernel(int n, const int *status, const double *x) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    sum += fmax(log(x[i]), -1);
    if (*status) break;
  }
  return sum;
}

static double x[N];

int main(void) {
  static const int fine = 0;
  for (int i = 0; i < N; i++) x[i] = i + 1;
  x[3000] = 0;
  for (int round = 0; round < 20; round++) {
    errno = 0;
    printf("%a\n", kernel(N, round % 2 ? &errno : &fine, x));
  }
  return 0;
}
