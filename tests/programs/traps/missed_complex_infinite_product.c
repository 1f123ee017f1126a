/* The textbook formula gives two NaNs for some products of an infinity, and C wants an infinity there.
   The lanes beside such a product must keep their own results. */
#include <complex.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>

enum { COUNT = 1501 };
static double complex signal[COUNT], gain[COUNT], mixed[COUNT];

__attribute__((noinline))
void kernel(int count, const double complex *x, const double complex *g, double complex *y) {
  for (int i = 0; i < count; i++)
    y[i] = x[i] * g[i] * g[i] + x[i];
}

static uint32_t seed = 4243u;
static uint32_t next(void) { return (seed = seed * 1664525u + 1013904223u) >> 8; }
static double part(void) { return (double)next() / 65536.0 - 128.0; }

static uint64_t mix(uint64_t h, double value) {
  union { double real; uint64_t bits; } word = {isnan(value) ? 7 : value};
  return (h ^ word.bits ^ word.bits >> 32) * 1099511628211ull;
}

int main(void) {
  for (int call = 0; call < 200; call++) {
    for (int i = 0; i < COUNT; i++) {
      __real__ signal[i] = part(), __imag__ signal[i] = part();
      __real__ gain[i] = part(), __imag__ gain[i] = part();
    }
    for (int k = 0; k < call % 4; k++) {
      int at = k == 2 ? COUNT - 1 : (int)(next() % COUNT);
      __real__ gain[at] = INFINITY;
      __imag__ gain[at] = next() % 2 ? NAN : -INFINITY;
    }
    kernel(COUNT, signal, gain, mixed);
    uint64_t h = 14695981039346656037ull;
    for (int i = 0; i < COUNT; i++)
      h = mix(mix(h, creal(mixed[i])), cimag(mixed[i]));
    printf("%016llx\n", (unsigned long long)h);
  }
  return 0;
}
