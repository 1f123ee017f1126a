/* A finite-volume sweep along y: Rusanov fluxes through the faces, then the update of the cells. */
#include "workload.h"
#include <math.h>

struct state {
  double h, hu, hv;
};

__attribute__((noinline)) void kernel(int nx, int ny, double dtOverDy, struct state* cell,
                                      struct state* flux) {
  const double g = 9.81;
  for (int i = 0; i < nx; i++) {
    for (int j = 0; j < ny - 1; j++) {
      struct state l = cell[j * nx + i], r = cell[(j + 1) * nx + i];
      double vl = l.hv / l.h, vr = r.hv / r.h;
      double speed = fmax(fabs(vl) + sqrt(g * l.h), fabs(vr) + sqrt(g * r.h));
      double pl = l.hv * vl + 0.5 * g * l.h * l.h, pr = r.hv * vr + 0.5 * g * r.h * r.h;
      flux[j].h = 0.5 * (l.hv + r.hv - speed * (r.h - l.h));
      flux[j].hu = 0.5 * (l.hu * vl + r.hu * vr - speed * (r.hu - l.hu));
      flux[j].hv = 0.5 * (pl + pr - speed * (r.hv - l.hv));
    }
    for (int j = 1; j < ny - 1; j++) {
      cell[j * nx + i].h -= dtOverDy * (flux[j].h - flux[j - 1].h);
      cell[j * nx + i].hu -= dtOverDy * (flux[j].hu - flux[j - 1].hu);
      cell[j * nx + i].hv -= dtOverDy * (flux[j].hv - flux[j - 1].hv);
    }
  }
}

static int Nx, Ny;
static struct state *Cell, *Start, *Flux;
static void setup(void) {
  Nx = at_run_time(640), Ny = at_run_time(480);
  Cell = (struct state*)doubles(3 * Nx * Ny), Start = (struct state*)doubles(3 * Nx * Ny);
  Flux = (struct state*)doubles(3 * Ny);
  for (int i = 0; i < Nx * Ny; i++) Start[i].h += 2;
  output = Cell, output_bytes = sizeof *Cell * Nx * Ny;
}
static void reset(void) { memcpy(Cell, Start, output_bytes); }
static void call(void) { kernel(Nx, Ny, 0.02, Cell, Flux); }
