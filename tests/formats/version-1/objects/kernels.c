/* Each kernel needs another part of the interface between an object and the runtime. */
#include <math.h>

/* Sizes in registers, and a kernel that is named on the command line. */
void multiply(int n, const double* a, const double* b, double* c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}

/* A math call, whose address is in the descriptor, and a kernel that is marked in the source. */
LOOPSWAP_KERNEL void activate(int n, const double* x, double* y) {
  for (int i = 0; i < n; i++) y[i] = tanh(x[i]) + 1;
}

int visits;

/* Two exits, a result in the frame, and a global that the host stores back. */
LOOPSWAP_KERNEL int find(int n, const double* x, double wanted) {
  for (int i = 0; i < n; i++) {
    visits++;
    if (x[i] == wanted) return i;
  }
  return -1;
}

/* A constant table, and a local array that the host copies in and out. */
LOOPSWAP_KERNEL int weigh(int n, const int* keys) {
  static const int weights[4] = {1, 10, 100, 1000};
  int sums[2] = {0, 0};
  for (int i = 0; i < n; i++) sums[keys[i] & 1] += weights[keys[i] & 3];
  return sums[1] - sums[0];
}
