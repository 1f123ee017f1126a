// A function that only reads is called once before the loop, although it holds a region.
#include <stdio.h>
enum { N = 2000 };
double x[N], y[N];
__attribute__((noinline)) double norm(int n, const double* from) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += from[i] * from[i];
  return sum;
}
__attribute__((noinline)) void normalize(int n) {
  for (int i = 0; i < n; i++) y[i] = x[i] / norm(n, x);
}
int main(int count, char** words) {
  for (int i = 0; i < N; i++) x[i] = i;
  for (int call = 0; call < 500; call++) normalize(N - 1 + count), x[call] = y[call];
  printf("%a\n", y[700]);
}
