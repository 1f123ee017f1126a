/* Complex arithmetic, and the math functions that have two results or an integer one. */
#define _GNU_SOURCE
#include "check.h"

#include <complex.h>
#include <errno.h>
#include <math.h>

KERNEL void k_products(int n, const double complex* a, const double complex* b, double complex* c) {
  for (int i = 0; i < n; i++) c[i] = a[i] * b[i] * b[i + 1]; // expect: region vectorized
}

KERNEL void k_filter(int n, int taps, const float complex* f, float complex* g) {
  for (int i = 0; i < n; i++) { // expect: region vectorized
    float complex sum = 0;
    for (int k = 0; k < taps; k++) sum += f[i + k] * f[k + 20];
    g[i] = sum;
  }
}

KERNEL void k_quotients(int n, const double complex* a, const float complex* f, double* c) {
  for (int i = 0; i < n; i++) { // expect: region vectorized
    const double complex ratio = a[i] / a[i + 1];
    c[2 * i] = cabsf(f[i] / f[i + 1]) + creal(ratio);
    if (c[2 * i + 1] > 9) c[2 * i + 1] = cimag(ratio);
  }
}

KERNEL double k_magnitudes(int n, const double complex* a, const float complex* f, double* c) {
  errno = 0;
  for (int i = 0; i < n; i++) c[i] = cabs(a[i]) - cabsf(f[i]); // expect: region vectorized
  return errno;
}

KERNEL void k_modf(int n, double* a, double* c, float* f, float* g) {
  for (int i = 0; i < n; i++) { // expect: region vectorized
    a[i] = modf(a[i], &c[i]);
    f[i] = modff(f[i], &g[i]);
  }
}

KERNEL void k_frexp(int n, double* a, float* f, int32_t* x, int32_t* y) {
  for (int i = 0; i < n; i++) { // expect: region vectorized
    int exponent;
    a[i] = frexp(a[i], &x[i]);
    f[i] = frexpf(f[i], &exponent);
    y[i] = exponent;
  }
}

KERNEL double k_ldexp(int n, int shift, double* a, float* f, const int32_t* x) {
  errno = 0;
  for (int i = 0; i < n; i++) { // expect: region vectorized
    a[i] = ldexp(a[i], (x[i] - 512) * 3 / shift);
    f[i] = scalbnf(f[i], (x[i] - 512) / 3 / shift);
  }
  return errno;
}

KERNEL double k_sincos(int n, double* a, double* c, float* f) {
  errno = 0;
  for (int i = 0; i < n; i++) { // expect: region vectorized
    float sine, cosine;
    sincos(a[i], &a[i], &c[i]);
    sincosf(f[i], &sine, &cosine);
    f[i] = sine - cosine;
  }
  return errno;
}

KERNEL void k_to_integers(int n, const double* a, const float* f, int32_t* x, int32_t* y) {
  for (int i = 0; i < n; i++) { // expect: region vectorized
    x[i] = (int32_t)(lround(a[i] * 4) >> (i & 32)) ^ (int32_t)llroundf(f[i] * 4);
    y[i] = (int32_t)(lrint(a[i] * 4) >> (i & 32)) ^ (int32_t)llrintf(f[i] * 4);
  }
}

/* Returns a count of elements. In every other round, awkward numbers are strewn among them. */
static int strewn(int round) {
  static const double awkward[] = {INFINITY, NAN,   0.0,    -0.0,   -INFINITY, 1.5e308, 1.7e308,
                                   3e38,     3e38,  1e-310, -1e-41, 0.125,     -0.625,  0.375,
                                   5e-324,   -3e18, 1e18,   6e8,    NAN,       NAN,     -7};
  for (int i = 0; i < CELLS && round % 2 != 0; i++)
    if (i / 24 % 3 == 0) data.f[i] = (float)(data.a[i] = awkward[(i + i / 72 * (i % 2)) % 21]);
  return hidden(700);
}

/* The sign and payload of a NaN may differ between variants. */
static double tidied(double result) {
  for (int i = 0; i < CELLS; i++) {
    if (isnan(data.a[i])) data.a[i] = 77;
    if (isnan(data.c[i])) data.c[i] = 77;
    if (isnan(data.f[i])) data.f[i] = 77;
    if (isnan(data.g[i])) data.g[i] = 77;
  }
  return result;
}

int main(void) {
  double complex *a = (void*)data.a, *b = (void*)data.b, *c = (void*)data.c;
  float complex *f = (void*)data.f, *g = (void*)data.g;
  CHECK(k_products(strewn(round), a, b, c), tidied(0));
  CHECK(k_filter(strewn(round), hidden(3), f, g), tidied(0));
  CHECK(k_quotients(strewn(round), a, f, data.c), tidied(0));
  CHECK_VALUE(tidied(k_magnitudes(strewn(round), a, f, data.c)));
  CHECK(k_modf(strewn(round), data.a, data.c, data.f, data.g), tidied(0));
  CHECK(k_frexp(strewn(round), data.a, data.f, data.x, data.y), tidied(0));
  CHECK_VALUE(tidied(k_ldexp(strewn(round), hidden(9), data.a, data.f, data.x)));
  CHECK_VALUE(tidied(k_ldexp(strewn(round), hidden(1), data.a, data.f, data.x)));
  CHECK_VALUE(tidied(k_sincos(strewn(round), data.a, data.c, data.f)));
  CHECK(k_to_integers(strewn(round), data.a, data.f, data.x, data.y), tidied(0));
  return 0;
}
