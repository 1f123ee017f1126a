// Each kernel is called with several values of one size, which it uses in a way of its own.
#include <stdio.h>

static double planes[8][40][40], sums[1600];

__attribute__((noinline)) void k_offset(int plane, int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) planes[plane][i][j] = 0.5 * planes[plane - 1][i][j] + i + j;
}

__attribute__((noinline)) void k_limit(int rows) {
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < 40; j++) planes[0][i][j] += 0.25 * planes[4][i][j];
}

__attribute__((noinline)) void k_stride(int stride) {
  for (int i = 0; i < 30; i++)
    for (int j = 0; j < 30; j++) sums[i * stride + j] += planes[0][i][j];
}

int main(void) {
  for (int round = 0; round < 6; round++) {
    for (int plane = 1; plane < 5; plane++) k_offset(plane, 40);
    for (int rows = 30; rows < 37; rows++) k_limit(rows);
    for (int stride = 30; stride < 37; stride++) k_stride(stride);
  }
  double total = 0;
  for (int i = 0; i < 1600; i++) total = 0.999 * total + sums[i];
  printf("%a\n", total);
  return 0;
}
