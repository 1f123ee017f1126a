/* Each row fills in its own kind and count, and its pairs read only those of earlier rows. A test that
   is made ahead would meet the old values: a wild subscript, and a divisor of zero. */
#include <stdio.h>
#include <string.h>

enum { N = 300 };

__attribute__((noinline))
void kernel(int n, const int *restrict raw, int *restrict kind, int *restrict count,
            const double *restrict x, double *restrict f) {
  for (int i = 0; i < n; i++) {
    kind[i] = raw[i] - 1;
    for (int j = 0; j < i; j++)
      if (x[i] < x[kind[j]]) f[i] += x[j] / 3, f[j] -= x[i] / 7;
  }
  for (int i = 0; i < n; i++) {
    count[i] = raw[i];
    for (int j = 0; j < i; j++)
      if (raw[i] < 4 / count[j]) f[i] += x[j] / 3, f[j] -= x[i] / 7;
  }
}

static int raw[N], kind[N], count[N];
static double x[N], f[N];

int main(void) {
  for (int i = 0; i < N; i++) raw[i] = i % 3 + 1, x[i] = i * 37 % 101 / 7.0;
  for (int round = 0; round < 40; round++) {
    memset(kind, 0x7f, sizeof kind);
    memset(count, 0, sizeof count);
    kernel(N, raw, kind, count, x, f);
  }
  double sum = 0;
  for (int i = 0; i < N; i++) sum += (i + 1) * f[i];
  printf("%a\n", sum);
  return 0;
}
