/* The ring term of coupled-cluster doubles: four-index tensors, contracted over two indices. */
#include "workload.h"

__attribute__((noinline)) void kernel(int occ, int virt, double t[virt][virt][occ][occ],
                                      double w[occ][virt][virt][occ],
                                      double r[virt][virt][occ][occ]) {
  for (int a = 0; a < virt; a++)
    for (int b = 0; b < virt; b++)
      for (int i = 0; i < occ; i++)
        for (int j = 0; j < occ; j++)
          for (int k = 0; k < occ; k++)
            for (int c = 0; c < virt; c++) r[a][b][i][j] += t[a][c][i][k] * w[k][b][c][j];
}

static int Occ, Virt;
static double *T, *W, *R;
static void setup(void) {
  Occ = at_run_time(10), Virt = at_run_time(28);
  size_t n = (size_t)Occ * Occ * Virt * Virt;
  T = doubles(n), W = doubles(n), R = doubles(n);
  output = R, output_bytes = sizeof(double) * n;
}
static void reset(void) { memset(R, 0, output_bytes); }
static void call(void) { kernel(Occ, Virt, (void*)T, (void*)W, (void*)R); }
