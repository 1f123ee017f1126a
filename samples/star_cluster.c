/* The collapse of a cold star cluster, by direct summation with OpenMP and leapfrog steps.
   Usage: star_cluster [STARS [STEPS]] */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct star {
  float position[3], velocity[3], acceleration[3], potential;
};

void attract(int n, float softening, struct star* stars) {
  const float mass = 1.0f / n;
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    float ax = 0, ay = 0, az = 0, potential = 0;
    for (int j = 0; j < n; j++) {
      const float dx = stars[j].position[0] - stars[i].position[0];
      const float dy = stars[j].position[1] - stars[i].position[1];
      const float dz = stars[j].position[2] - stars[i].position[2];
      const float inverse = 1 / sqrtf(dx * dx + dy * dy + dz * dz + softening * softening);
      const float pull = mass * inverse * inverse * inverse;
      ax += pull * dx, ay += pull * dy, az += pull * dz;
      potential -= mass * inverse;
    }
    stars[i].acceleration[0] = ax, stars[i].acceleration[1] = ay, stars[i].acceleration[2] = az;
    stars[i].potential = potential + mass / softening; /* less its own */
  }
}

/* At rest, evenly through the unit ball, on a spiral. */
static void scatter(int n, struct star* stars) {
  for (int i = 0; i < n; i++) {
    const double radius = cbrt(fmod(0.5 + 0.7548776662 * i, 1)), z = 1 - (2.0 * i + 1) / n;
    const double angle = 2.3999632297 * i, across = radius * sqrt(1 - z * z);
    stars[i] = (struct star){.position = {across * cos(angle), across * sin(angle), radius * z}};
  }
}

static void kick(int n, float dt, struct star* stars) {
  for (int i = 0; i < n; i++)
    for (int d = 0; d < 3; d++) stars[i].velocity[d] += dt * stars[i].acceleration[d];
}

static void drift(int n, float dt, struct star* stars) {
  for (int i = 0; i < n; i++)
    for (int d = 0; d < 3; d++) stars[i].position[d] += dt * stars[i].velocity[d];
}

static void printEnergy(int step, int n, const struct star* stars) {
  double kinetic = 0, potential = 0;
  for (int i = 0; i < n; i++) {
    for (int d = 0; d < 3; d++) kinetic += 0.5 * stars[i].velocity[d] * stars[i].velocity[d] / n;
    potential += 0.5 * stars[i].potential / n;
  }
  printf("step %4d: kinetic energy %.17g, total %.17g\n", step, kinetic, kinetic + potential);
}

int main(int argc, char** argv) {
  const int n = argc > 1 ? atoi(argv[1]) : 3000, steps = argc > 2 ? atoi(argv[2]) : 200;
  struct star* stars = n > 0 ? calloc(n, sizeof *stars) : NULL;
  if (stars == NULL || steps < 1) {
    fprintf(stderr, "usage: star_cluster [STARS [STEPS]]\n");
    return 2;
  }
  const float dt = 0.005f, softening = 0.05f;
  scatter(n, stars);
  attract(n, softening, stars);
  printEnergy(0, n, stars);
  for (int step = 1; step <= steps; step++) {
    kick(n, dt / 2, stars);
    drift(n, dt, stars);
    attract(n, softening, stars);
    kick(n, dt / 2, stars);
  }
  printEnergy(steps, n, stars);
  free(stars);
  return 0;
}
