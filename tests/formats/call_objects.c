/* Calls each kernel in version-1/objects and prints what it computed. All values are whole numbers,
 * so they are the same on every machine. With an argument, it lists the regions instead. */
#include "loopswap/loopswap.h"

#include <stdio.h>

/* One test links no runtime. */
#pragma weak loopswap_list_regions

struct Grid {
  long rows;
  long columns;
  long* cells;
};

extern int visits;
void multiply(int n, const double* a, const double* b, double* c);
void activate(int n, const double* x, double* y);
int find(int n, const double* x, double wanted);
int weigh(int n, const int* keys);
void accumulate_grid(struct Grid* grid);
void shift_odd_rows(int n, double* a);

/* No lookup by name finds this, so a variant must take its address from the object. */
__attribute__((visibility("hidden"))) double tanh(double x) { return 3 * x; }

enum { side = 50, count = side * side, calls = 4 };

/* The weights make it notice a value in the wrong place. */
static double checksum(const double* values) {
  double sum = 0;
  for (int i = 0; i < count; i++) sum += (i + 1) * values[i];
  return sum;
}

static void printRegion(const loopswap_region_info* region, void* unused) {
  printf("%s %s:%u depth %u\n", region->kernel, region->file, region->line, region->loop_depth);
}

int main(int argc, char** argv) {
  if (argc > 1) return loopswap_list_regions(printRegion, NULL);

  double a[count], b[count], product[count] = {0}, activated[count], shifted[count] = {0};
  int keys[count];
  long cells[count];
  for (int i = 0; i < count; i++) a[i] = i, b[i] = keys[i] = cells[i] = i % 7;
  struct Grid grid = {side, side, cells};
  int found = 0, weight = 0;
  visits = 0;
  for (int call = 0; call < calls; call++) {
    multiply(side, a, b, product);
    activate(count, a, activated);
    found += find(count, a, 1000 * call);
    weight += weigh(count, keys);
    accumulate_grid(&grid);
    shift_odd_rows(side, shifted);
  }
  printf("multiply %.0f\n", checksum(product));
  printf("activate %.0f\n", checksum(activated));
  printf("find %d after %d visits\n", found, visits);
  printf("weigh %d\n", weight);
  for (int i = 0; i < count; i++) a[i] = cells[i];
  printf("accumulate %.0f\n", checksum(a));
  printf("shift %.0f\n", checksum(shifted));
  return 0;
}
