// A chain of functions whose results pass through temporaries of each kind that C++ has. A comment
// marks the first loop of each run.
#include "../constructs/check.h"

#include <memory>
#include <vector>

namespace {

void square(int n, const double* from, double* to) {
  for (int i = 0; i < n; i++) to[i] = from[i] * from[i]; // fused
}

void subtract(int n, const double* from, double* to) {
  for (int i = 0; i < n; i++) to[i] -= from[i] / 3;
}

KERNEL void k_new(int n, double* a) {
  double* squares = new double[n];
  square(n, a, squares);
  subtract(n, squares, a);
  delete[] squares;
}

KERNEL void k_owned(int n, double* a) {
  const std::unique_ptr<double[]> first(new double[n]), second(new double[n]);
  for (int i = 0; i < n; i++) first[i] = a[i] + 1; // fused
  for (int i = 0; i < n; i++) second[i] = first[i] * a[i];
  for (int i = 0; i < n; i++) a[i] = second[i] - first[i];
}

KERNEL void k_vector(int n, double* a) {
  std::vector<double> halves(n); // fused
  for (int i = 0; i < n; i++) halves[i] = a[i] / 2;
  for (int i = 0; i < n; i++) a[i] -= halves[i] * halves[i];
}

} // namespace

int main() {
  const int n = hidden(3001);
  for (int repeat = 0; repeat < 3; repeat++) {
    CHECK(k_new(n, data.a));
    CHECK(k_owned(n, data.a));
    CHECK(k_vector(n, data.a));
  }
}
