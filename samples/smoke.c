/* Smoke that rises from sparks, spreads and cools: a program whose time is shared by many loops.
   Usage: smoke [SIDE [STEPS]] */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { modes = 16 };

struct Sparks {
  int count;
  int* cell;
  double* heat;
};

void emit(const struct Sparks* sparks, double* smoke) {
  for (int s = 0; s < sparks->count; s++) smoke[sparks->cell[s]] += sparks->heat[s];
}

void rise(int n, double* smoke) {
  for (int x = 0; x < n; x++)
    for (int y = 1; y < n; y++)
      smoke[y * n + x] = 0.8 * smoke[y * n + x] + 0.2 * smoke[(y - 1) * n + x];
}

void spread(int n, const double* smoke, double* next) {
  for (int y = 1; y < n - 1; y++)
    for (int x = 1; x < n - 1; x++) {
      const double* at = smoke + y * n + x;
      next[y * n + x] = 0.6 * at[0] + 0.1 * (at[-1] + at[1] + at[-n] + at[n]);
    }
}

void cool(int n, const double* next, double* smoke) {
  for (int i = 0; i < n * n; i++) smoke[i] = next[i] * exp(-0.01 * next[i]);
}

/* How much of each wave there is in each column. */
void project(int n, const double* waves, const double* smoke, double* spectrum) {
  for (int m = 0; m < modes; m++)
    for (int x = 0; x < n; x++) {
      double sum = 0;
      for (int y = 0; y < n; y++) sum += waves[m * n + y] * smoke[y * n + x];
      spectrum[m * n + x] = sum;
    }
}

double energy(int count, const double* values) {
  double sum = 0;
  for (int i = 0; i < count; i++) sum += values[i] * values[i];
  return sum;
}

int main(int argc, char** argv) {
  const int n = argc > 1 ? atoi(argv[1]) : 500, steps = argc > 2 ? atoi(argv[2]) : 1000;
  if (n < 3 || n > 10000 || steps < 1) {
    fprintf(stderr, "usage: smoke [SIDE [STEPS]]\n");
    return 2;
  }
  const size_t cells = (size_t)n * n;
  double* smoke = calloc(3 * cells + 2 * modes * (size_t)n, sizeof(double));
  int* cell = calloc(cells, sizeof(int));
  if (smoke == NULL || cell == NULL) {
    fprintf(stderr, "smoke: out of memory\n");
    return 1;
  }
  double *next = smoke + cells, *waves = next + 2 * cells, *spectrum = waves + modes * n;
  const struct Sparks sparks = {n * n, cell, next + cells};
  for (size_t s = 0; s < cells; s++) {
    cell[s] = (int)(s * s % cells);
    sparks.heat[s] = 1.0 / (double)(1 + s % 7);
  }
  for (int m = 0; m < modes; m++)
    for (int y = 0; y < n; y++) waves[m * n + y] = cos(3.0 * m * y / n);

  double total = 0, inWaves = 0;
  for (int t = 0; t < steps; t++) {
    emit(&sparks, smoke);
    rise(n, smoke);
    spread(n, smoke, next);
    cool(n, next, smoke);
    project(n, waves, smoke, spectrum);
    total += energy(n * n, smoke);
    inWaves += energy(modes * n, spectrum);
  }
  printf("energy over %d steps: %.17g, and %.17g in waves\n", steps, total, inWaves);
  free(cell);
  free(smoke);
  return 0;
}
