/* One D2Q9 step, pull streaming then BGK collision, with a cell's populations side by side. */
#include "workload.h"

enum { Q = 9 };
static const int cx[Q] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
static const int cy[Q] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
static const double weight[Q] = {4. / 9,  1. / 9,  1. / 9,  1. / 9, 1. / 9,
                                 1. / 36, 1. / 36, 1. / 36, 1. / 36};

__attribute__((noinline)) void kernel(int nx, int ny, double omega, const double* from,
                                      double* to) {
  for (int y = 1; y < ny - 1; y++)
    for (int x = 1; x < nx - 1; x++) {
      double f[Q], rho = 0, ux = 0, uy = 0;
      for (int q = 0; q < Q; q++) {
        f[q] = from[((y - cy[q]) * nx + x - cx[q]) * Q + q];
        rho += f[q];
        ux += cx[q] * f[q];
        uy += cy[q] * f[q];
      }
      ux /= rho;
      uy /= rho;
      for (int q = 0; q < Q; q++) {
        double cu = 3 * (cx[q] * ux + cy[q] * uy);
        double equilibrium = weight[q] * rho * (1 + cu + 0.5 * cu * cu - 1.5 * (ux * ux + uy * uy));
        to[(y * nx + x) * Q + q] = f[q] + omega * (equilibrium - f[q]);
      }
    }
}

static int Nx, Ny;
static double *From, *To;
static void setup(void) {
  Nx = at_run_time(402), Ny = at_run_time(162);
  size_t n = (size_t)Nx * Ny * Q;
  From = doubles(n), To = doubles(n);
  for (size_t i = 0; i < n; i++) From[i] = weight[i % Q] * (1 + 0.1 * From[i]);
  output = To, output_bytes = sizeof(double) * n;
}
static void reset(void) { memset(To, 0, output_bytes); }
static void call(void) { kernel(Nx, Ny, 1.7, From, To); }
