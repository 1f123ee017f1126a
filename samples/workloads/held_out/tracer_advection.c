/* Vertical transport of tracers in an ocean model: upwind fluxes with a minmod limiter. */
#include "../workload.h"
#include <math.h>

static inline double minmod(double a, double b) {
  if (a * b <= 0) return 0;
  return fabs(a) < fabs(b) ? a : b;
}

__attribute__((noinline)) void kernel(int tracers, int nz, int ny, int nx, double w[nz][ny][nx],
                                      double q[tracers][nz][ny][nx],
                                      double tendency[tracers][nz][ny][nx]) {
  for (int n = 0; n < tracers; n++)
    for (int j = 0; j < ny; j++)
      for (int i = 0; i < nx; i++) {
        double below = 0;
        for (int k = 1; k < nz - 2; k++) {
          double jump = q[n][k + 1][j][i] - q[n][k][j][i], face;
          if (w[k][j][i] > 0)
            face = q[n][k][j][i] + 0.5 * minmod(jump, q[n][k][j][i] - q[n][k - 1][j][i]);
          else
            face = q[n][k + 1][j][i] - 0.5 * minmod(jump, q[n][k + 2][j][i] - q[n][k + 1][j][i]);
          double above = w[k][j][i] * face;
          tendency[n][k][j][i] = below - above;
          below = above;
        }
      }
}

static int Tracers, Nz, Ny, Nx;
static double *W, *Q, *Tendency;
static void setup(void) {
  Tracers = at_run_time(3), Nz = at_run_time(42), Ny = at_run_time(60), Nx = at_run_time(90);
  size_t cells = (size_t)Nz * Ny * Nx;
  W = doubles(cells), Q = doubles(Tracers * cells), Tendency = doubles(Tracers * cells);
  output = Tendency, output_bytes = sizeof(double) * Tracers * cells;
}
static void reset(void) { memset(Tendency, 0, output_bytes); }
static void call(void) { kernel(Tracers, Nz, Ny, Nx, (void*)W, (void*)Q, (void*)Tendency); }
