// A sum of squares is never negative, so its root sets no errno, and the loop goes in vectors.
#include <math.h>
#include <stdio.h>
enum { N = 256 };
float x[N], y[N], energy[N];
__attribute__((noinline)) void addDistances(int n) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) {
      const float dx = x[i] - x[j], dy = y[i] - y[j];
      energy[i] += sqrtf(dx * dx + dy * dy);
    }
}
int main(int count, char** words) {
  for (int i = 0; i < N; i++) x[i] = i % 17, y[i] = i % 5;
  for (int call = 0; call < 50; call++) addDistances(N - 1 + count);
  printf("%a\n", energy[7]);
}
