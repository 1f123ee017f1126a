/* `x < y ? x : y` takes y if either is a NaN, so a NaN makes this minimum start again, and the last of
   two zeros wins. A minimum for each lane, merged at the end, gets both wrong. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>

#define MIN(x, y) ((x) < (y) ? (x) : (y))

enum { ROWS = 19, COLS = 203 };
static double load[ROWS * COLS], width[ROWS * COLS];

__attribute__((noinline))
double kernel(int rows, int cols, const double *p, const double *w) {
  double least = 1e30;
  for (int r = 0; r < rows; r++)
    for (int i = 0; i < cols; i++) {
      least = MIN(least, p[r * cols + i] / w[r * cols + i]);
      least = MIN(least, fabs(w[r * cols + i]) + 0.5);
    }
  return least;
}

static uint32_t seed = 9151u;
static uint32_t next(void) { return (seed = seed * 1664525u + 1013904223u) >> 8; }

int main(void) {
  for (int call = 0; call < 200; call++) {
    for (int i = 0; i < ROWS * COLS; i++) {
      load[i] = (double)next() / 4096.0 + 0.001;
      width[i] = (double)next() / 8192.0 + 1;
    }
    for (int k = 0; k < call % 5; k++) {
      int at = ROWS * COLS - 1 - (int)(next() % (call % 2 ? 24 : ROWS * COLS));
      load[at] = next() % 2 ? 0.0 : -0.0;
      if (next() % 3 == 0) width[at] = 0;
    }
    printf("%a\n", kernel(ROWS, COLS, load, width));
  }
  return 0;
}
