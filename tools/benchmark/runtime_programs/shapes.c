/* Calls a kernel with 100,000 different pairs of sizes, and prints its peak memory in kilobytes. */
#include "peak_memory.h"

enum { ROWS = 250, COLUMNS = 400 };

__attribute__((noinline)) void kernel(int rows, int columns, const float* x, float* sums) {
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < columns; j++) sums[i] += x[i * COLUMNS + j];
}

int main(void) {
  static float x[ROWS * COLUMNS], sums[ROWS];
  for (int cell = 0; cell < ROWS * COLUMNS; cell++) x[cell] = (float)(cell % 7);
  for (int rows = 1; rows <= ROWS; rows++)
    for (int columns = 1; columns <= COLUMNS; columns++) kernel(rows, columns, x, sums);
  printf("%ld %a\n", peak_kilobytes(), sums[0] + sums[ROWS / 2]);
  return 0;
}
