// A loop that runs the wrong way through memory, so that a variant is sure to win.
#include <stdio.h>

enum { side = 256 };
static _Alignas(65536) double grid[side][side];
static volatile int size = side;

__attribute__((noinline)) static void kernel(int n) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) grid[i][j] += 1;
}

/// Prints "ok" if every call has added to the grid.
static inline void report(long calls) {
  printf("%s\n", grid[1][2] == calls && grid[side - 1][0] == calls ? "ok" : "wrong");
}
