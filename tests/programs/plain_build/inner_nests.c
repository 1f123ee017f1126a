/* Each inner nest is a region too, and is entered very often with little to do. */
#include <stdio.h>

static double state[64 * 64], next[64 * 64], mixing[64 * 64];

__attribute__((noinline)) static void advance(int cells, int n) {
  for (int cell = 0; cell < cells; cell++) {
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++) next[cell * 8 + i] += mixing[i * n + j] * state[cell * 8 + j];
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++) state[cell * 8 + i] -= mixing[j * n + i] * next[cell * 8 + j];
  }
}

int main(int count, char** words) {
  for (int i = 0; i < 64 * 64; i++) state[i] = i % 7, mixing[i] = 1e-3 * (i % 5);
  for (int step = 0; step < 40; step++) advance(499 + count, 5 + count);
  printf("%a %a\n", state[9], next[99]);
}
