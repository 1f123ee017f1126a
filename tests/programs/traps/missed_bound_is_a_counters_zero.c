/* Once the short loop fills a vector, its bounds are constants, and the first is -0. An instruction
   for the maximum would keep +0 there, where the choice takes the bound. */
#include <stdio.h>

enum { ROWS = 300, COLS = 4 };
static double level[ROWS * COLS];

__attribute__((noinline))
void kernel(int rows, int cols, double *p) {
  for (int r = 0; r < rows; r++)
    for (int i = 0; i < cols; i++) {
      const double bound = -(double)i;
      p[r * cols + i] = p[r * cols + i] > bound ? p[r * cols + i] : bound;
    }
}

int main(void) {
  volatile int rows = ROWS, cols = COLS;
  for (int call = 0; call < 200; call++) {
    for (int i = 0; i < ROWS * COLS; i++) level[i] = (i + call) % 7 - 3;
    kernel(rows, cols, level);
    for (int i = 0; i < 7 * COLS; i++) printf("%a ", level[i]);
    puts("");
  }
  return 0;
}
