// Nests in which the compiler learns constants or a new target late. Those marked `tuned` must
// still get variants. Every result must have the bits of the plain build.
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { N = 1000 };
double x[N], y[4 * N];
float xf[N], yf[4 * N];
#define APART __attribute__((noinline))

static double neverWritten[4] = {0.8, 1.9, 3.4, 5.5};
APART void staticTable(int n) {
  for (int i = 0; i < n; i++)
    for (int s = 0; s < 4; s++) y[4 * i + s] = x[i] + neverWritten[s] * neverWritten[s];
}

static double passedOn[4] = {0.7, 1.3, 2.9, 4.1};
static void withTable(int n, const double* table) {
  for (int i = 0; i < n; i++)
    for (int s = 0; s < 4; s++) y[4 * i + s] = x[i] + table[s] * 0.3;
}
APART void tableAsArgument(int n) { withTable(n, passedOn); }

APART void localTable(int n) {
  for (int i = 0; i < n; i++) {
    double weights[4];
    for (int s = 0; s < 4; s++) weights[s] = 0.1 / (s + 3);
    for (int s = 0; s < 4; s++) y[4 * i + s] = x[i] + weights[s] * weights[3 - s];
  }
}

// Loops of this length are unrolled only after the vectorizer has run.
APART void longLocalTable(int n) {
  for (int i = 0; i < n / 8; i++) {
    double weights[24];
    float angles[24];
    for (int s = 0; s < 24; s++) weights[s] = 0.1 * (s + 1), angles[s] = 0.37f * (s + 1);
    for (int s = 0; s < 24; s++) y[24 * i + s] = x[s] + weights[s] * 0.7;
    for (int s = 0; s < 24; s++) yf[24 * i + s] = xf[i] * sinhf(angles[s]);
  }
}

APART void tableBeforeTheNest(int n) {
  double weights[4];
  for (int s = 0; s < 4; s++) weights[s] = 0.1 * (s + 1);
  for (int i = 0; i < n; i++)
    for (int s = 0; s < 4; s++) y[4 * i + s] = x[i] + weights[s] * 0.7;
}

APART void localAccumulators(int n) {
  double sums[24];
  for (int s = 0; s < 24; s++) sums[s] = 0.3;
  for (int i = 0; i < n - 24; i++) // tuned
    for (int s = 0; s < 24; s++) sums[s] = sums[s] * 0.7 + x[i + s];
  memcpy(y, sums, sizeof sums);
}

APART void constantArm(int n) {
  for (int i = 0; i < n; i++) y[i] = (x[i] < 0.5 ? 0.1 : x[i]) * 10.0 - 1.0;
}

APART void counter(int n) {
  for (int i = 0; i < n; i++)
    for (int s = 0; s < 4; s++) y[4 * i + s] = x[i] + (s + 3) * 0.1;
}

void withFactors(int n, double a, double b) {
  for (int i = 0; i < n; i++) y[i] = x[i] + a * b; // tuned
}
APART void factorsByInlining(int n) { withFactors(n, 0.1, 0.7); }

static void withThree(int n, double a, double b, double c) {
  for (int i = 0; i < n; i++) y[i] = x[i] / (a * b + c);
}
APART void threeConstants(int n) { withThree(n, 0.1, 0.1, -0.01); }

static void withExponent(int n, double exponent) {
  for (int i = 0; i < n; i++) y[i] = pow(x[i] + 1, exponent);
}
APART void powers(int n) { withExponent(n, -1); }

static void withBase(int n, double base) {
  for (int i = 0; i < n; i++) y[i] = pow(base, x[i]);
}
APART void powersOfEight(int n) { withBase(n, 8); }

APART void floatFunctions(int n) {
  for (int i = 0; i < n; i++)
    for (int s = 0; s < 4; s++) yf[4 * i + s] = xf[i] + tanhf(0.37f * (s + 1)) + log10f(s + 7.3f);
}

APART void sineAndCosine(int n) {
  for (int i = 0; i < n; i++) y[2 * i] = sin(x[i] * 2), y[2 * i + 1] = cos(x[i] * 2);
}

// Too large for the compiler to inline, so its product is made at run time.
#define STEP(v) v = v / (x[i] + 2) + a * b;
#define FIVE(v) STEP(v) STEP(v) STEP(v) STEP(v) STEP(v)
double largeHelper(int i, double a, double b) {
  double v = x[i], w = 1;
  FIVE(v) FIVE(w) FIVE(v) FIVE(w) FIVE(v) FIVE(w) FIVE(v) FIVE(w) FIVE(v) FIVE(w)
  return v - w;
}
APART void constantsForALargeHelper(int n) {
  for (int i = 0; i < n; i++) y[i] = largeHelper(i, 0.1, 0.7);
}

// These stay calls in the original, and learn their constants only after the nest was copied.
static double withLateFactors(int i, double a, double b) {
  double v = x[i], w = 1;
  FIVE(v) FIVE(w) FIVE(v) FIVE(w)
  return v - w;
}
static void passesFactorsOn(int n, double a, double b) {
  for (int i = 0; i < n; i++) y[i] = withLateFactors(i, a, b) + withLateFactors(i / 2, a, b);
}
APART void constantsForAHelper(int n) { passesFactorsOn(n, 0.1, 0.7); }

static double setOnce = 0.1;
double withLateVariable(int i, double b) {
  const double a = setOnce;
  double v = x[i], w = 1;
  FIVE(v) FIVE(w) FIVE(v) FIVE(w)
  return v - w + a * 0.7 + b;
}
void setAgain(void) { setOnce = 0.1; }
APART void variableOfAHelper(int n) {
  for (int i = 0; i < n; i++) y[i] = withLateVariable(i, x[i]);
}

APART void dataForAHelper(int n) {
  for (int i = 0; i < n; i++) y[i] = largeHelper(i, x[1], 0.7); // tuned
}

static const double directions[4] = {1, 0, -1, 2}, weights[4] = {0.1, 0.7, 0.3, 0.9};
APART void exactProducts(int n) {
  for (int i = 0; i < n; i++) // tuned
    for (int s = 0; s < 4; s++) y[4 * i + s] = x[i] + directions[s] * weights[s];
}

static void withGamma(int n, double gamma) {
  for (int i = 0; i < n; i++) y[i] = pow(x[i], gamma) * x[i] + 1; // tuned
}
APART void powerThatStaysACall(int n) { withGamma(n, 1.4); }

#ifdef __x86_64__
static inline __attribute__((always_inline)) void squares(int n) {
  for (int i = 0; i < n; i++) y[i] = x[i] * x[i] - 0.3;
}
__attribute__((target_clones("arch=x86-64-v3", "default"))) void clones(int n) { squares(n); }
#pragma clang attribute push(__attribute__((target("avx2,fma"))), apply_to = function)
APART void targetByPragma(int n) { squares(n); }
#pragma clang attribute pop
#endif

static void show(const char* name, void (*nest)(int), int n) {
  memset(y, 0, sizeof y), memset(yf, 0, sizeof yf);
  unsigned long long hash = 0, bits;
  for (int call = 0; call < 3; call++) nest(n);
  for (volatile int i = 0; i < 4 * N; i++) {
    const double sum = y[i] + yf[i];
    memcpy(&bits, &sum, 8);
    hash = hash * 1000003 + bits;
  }
  printf("%s %016llx\n", name, hash);
}
#define SHOW(nest) show(#nest, nest, N - 1 + count)

static void factorsAtRunTime(int n) {
  void (*volatile apart)(int, double, double) = withFactors;
  apart(n, 0.1, 0.7);
}

int main(int count, char** words) {
  for (volatile int i = 0; i < N; i++) xf[i] = x[i] = i / 777.0;
  SHOW(staticTable), SHOW(tableAsArgument), SHOW(localTable), SHOW(counter);
  SHOW(longLocalTable), SHOW(tableBeforeTheNest), SHOW(localAccumulators), SHOW(constantArm);
  SHOW(factorsByInlining), SHOW(factorsAtRunTime), SHOW(threeConstants);
  SHOW(powers), SHOW(powersOfEight), SHOW(floatFunctions), SHOW(sineAndCosine);
  SHOW(constantsForALargeHelper), SHOW(exactProducts), SHOW(powerThatStaysACall);
  SHOW(constantsForAHelper), SHOW(variableOfAHelper), SHOW(dataForAHelper);
#ifdef __x86_64__
  SHOW(clones), SHOW(targetByPragma);
#endif
}
