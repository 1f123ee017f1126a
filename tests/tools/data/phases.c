/* A set-up and two kernels, with names that tell nothing. Usage: phases N STEPS */
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) void first(int n, double* a) {
  for (int i = 0; i < 40 * n; i++)
    for (int j = 0; j < n; j++) a[i * n + j] = 1.0 / (n + (i + 3 * j) % 101);
}

__attribute__((noinline)) void second(int n, const double* a, const double* b, double* c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
}

__attribute__((noinline)) void third(int n, const double* a, double* c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++) sum += a[k * n + i] * a[k * n + j];
      c[i * n + j] += sum;
    }
}

int main(int argc, char** argv) {
  const int n = atoi(argv[1]);
  double *a = malloc(40 * 8 * n * n), *b = malloc(8 * n * n), *c = calloc(n * n, 8);
  first(n, a);
  for (int step = 0; step < atoi(argv[2]); step++) {
    second(n, a, a + (1 + step % 39) * n * n, b);
    third(n, b, c);
  }
  printf("%a %a\n", c[n + 2], c[n * n - 1]);
}
