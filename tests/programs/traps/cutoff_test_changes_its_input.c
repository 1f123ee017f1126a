/* A cutoff test on pairs, behind pointers that the nest loads. The forces may be the positions
   themselves, or a field beside them. An atom that the first test rejects has no position that could
   be read, and the forces have no address unless some pair passes. */
#include <stdio.h>
#include <sys/mman.h>

enum { N = 150, PLACED = 131, LONG = 1100, PAGE = 65536 };

struct atoms {
  const int *kind;
  double *position, **force;
};

__attribute__((noinline))
double kernel(const struct atoms *a, int rows, int columns, double reach) {
  double energy = 0;
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < columns; j++) {
      if (a->kind[i] + a->kind[j] > 1) continue;
      const double gap = a->position[2 * i] - a->position[2 * j];
      if (gap * gap > reach) continue;
      const double push = gap / (1 + gap * gap);
      energy += push * gap;
      (*a->force)[2 * i] += push;
      (*a->force)[2 * j] -= push / 3;
    }
  return energy;
}

static int kind[LONG];
static double *positions, forces[2 * LONG];

static void attempt(double **force, int rows, int columns, double reach) {
  for (int i = 0; i < 2 * PLACED; i++) positions[i] = (i * 37 % 101) / 7.0;
  const struct atoms atoms = {kind, positions, force};
  double sum = kernel(&atoms, rows, columns, reach);
  for (int i = 0; i < 2 * PLACED; i++) sum += (i + 1) * (positions[i] + forces[i]);
  printf("%a\n", sum);
}

int main(void) {
  if (positions == NULL) {
    char *pages = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + PAGE, PAGE, PROT_NONE);
    positions = (double *)(pages + PAGE) - 2 * PLACED;
  }
  for (int i = 0; i < LONG; i++) kind[i] = i >= PLACED ? 2 : i % 5 == 0;
  double *targets[] = {forces, positions, positions + 1};
  for (int round = 0; round < 8; round++) {
    for (int target = 0; target < 3; target++) attempt(targets + target, N, N, 0.5);
    attempt(NULL, N, N, -1);
    attempt(targets + 1, 20, LONG, 0.5);
  }
  return 0;
}
