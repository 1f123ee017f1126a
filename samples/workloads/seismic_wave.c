/* A step of the 3D acoustic wave equation, with the order of the stencil chosen at run time. */
#include "workload.h"

__attribute__((noinline)) void kernel(int nx, int ny, int nz, int radius, const float* coefficient,
                                      const float* velocity, const float* now, float* other) {
  const int plane = nx * ny;
  for (int z = radius; z < nz - radius; z++)
    for (int y = radius; y < ny - radius; y++)
      for (int x = radius; x < nx - radius; x++) {
        int at = z * plane + y * nx + x;
        float laplacian = 3 * coefficient[0] * now[at];
        for (int r = 1; r <= radius; r++)
          laplacian +=
              coefficient[r] * (now[at + r] + now[at - r] + now[at + r * nx] + now[at - r * nx] +
                                now[at + r * plane] + now[at - r * plane]);
        other[at] = 2 * now[at] - other[at] + velocity[at] * velocity[at] * laplacian;
      }
}

static const float Coefficient[] = {-205.f / 72, 8.f / 5, -1.f / 5, 8.f / 315, -1.f / 560};
static int Nx, Ny, Nz, Radius;
static float *Velocity, *Now, *Other, *Before;
static void setup(void) {
  Nx = at_run_time(148), Ny = at_run_time(120), Nz = at_run_time(90), Radius = at_run_time(4);
  size_t n = (size_t)Nx * Ny * Nz;
  Velocity = floats(n), Now = floats(n), Other = floats(n), Before = floats(n);
  output = Other, output_bytes = sizeof(float) * n;
}
static void reset(void) { memcpy(Other, Before, output_bytes); }
static void call(void) { kernel(Nx, Ny, Nz, Radius, Coefficient, Velocity, Now, Other); }
