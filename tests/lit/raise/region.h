// What the tests of raising share. A function that REGION starts has the signature of an embedded
// region: it returns its exit number, and `out` points to its outputs.
#pragma once

double log(double);

#define MIN(p, q) ((p) < (q) ? (p) : (q))
#define MAX(p, q) ((p) > (q) ? (p) : (q))

#define REGION(name)                                                                               \
  int name(int n, int m, double* a, double* b, int* x, unsigned* restrict y, double** rows,        \
           long* out)
