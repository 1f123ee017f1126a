/* How long does a queue take to forget how it started? Raises the transition matrix of a queue with
   bursts of arrivals to higher and higher powers. Usage: markov_chain [STATES [STEPS]] */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void multiply(int n, const double* a, const double* b, double* product) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
      product[i * n + j] = sum;
    }
}

/* The queue tends to shrink a little, and now and then jumps far. */
static void fillTransitions(int n, double* p) {
  for (int from = 0; from < n; from++) {
    double total = 0;
    for (int to = 0; to < n; to++) {
      const double change = to - from + 1.5;
      total += p[from * n + to] = 1 / (9 + change * change);
    }
    for (int to = 0; to < n; to++) p[from * n + to] /= total;
  }
}

static double meanLength(int n, const double* distribution) {
  double mean = 0;
  for (int length = 0; length < n; length++) mean += length * distribution[length];
  return mean;
}

static double milliseconds(void) {
  struct timespec now;
  timespec_get(&now, TIME_UTC);
  return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

int main(int argc, char** argv) {
  const int n = argc > 1 ? atoi(argv[1]) : 250, steps = argc > 2 ? atoi(argv[2]) : 512;
  double* memory = n > 0 && n <= 20000 ? calloc(3 * (size_t)n * n, sizeof(double)) : NULL;
  if (memory == NULL || steps < 1) {
    fprintf(stderr, "usage: markov_chain [STATES [STEPS]]\n");
    return 2;
  }
  double *step = memory, *power = step + n * n, *next = power + n * n;
  fillTransitions(n, step);
  for (int i = 0; i < n; i++) power[i * n + i] = 1;

  for (int t = 1; t <= steps; t++) {
    const double start = milliseconds();
    multiply(n, power, step, next);
    const double took = milliseconds() - start;
    double* const previous = power;
    power = next, next = previous;
    if ((t & (t - 1)) == 0) fprintf(stderr, "step %4d took %6.2f ms\n", t, took);
  }
  printf("mean length after %d steps: %.17g from empty, %.17g from full\n", steps,
         meanLength(n, power), meanLength(n, power + (n - 1) * n));
  free(memory);
  return 0;
}
