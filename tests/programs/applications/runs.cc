// A chain of functions whose results pass through temporaries of each kind that C++ has. A comment
// marks the first loop of each run.
#include "../constructs/check.h"

#include <cstdlib>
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

std::vector<double> slopes(int n, int m, const double* a) {
  std::vector<double> result(n * m); // window
  for (int i = 1; i < n - 1; i++)
    for (int j = 0; j < m; j++) result[i * m + j] = a[i * m + j + m] - a[i * m + j - m];
  return result;
}

std::vector<double> squares(const std::vector<double>& values) {
  std::vector<double> result(values.size());
  for (std::size_t i = 0; i < values.size(); i++) result[i] = values[i] * values[i];
  return result;
}

KERNEL void k_returned(int n, int m, double* a) {
  const std::vector<double> change = squares(slopes(n, m, a));
  for (int i = 0; i < n * m; i++) a[i] += change[i];
}

KERNEL void k_own_table(int n, double* a, double* b) {
  double weights[2];
  for (int i = 0; i < n; i++) b[i] = a[i] / 3; // fused
  weights[0] = 0.3, weights[1] = 0.7;
  for (int i = 0; i < n; i++) a[i] = b[i] * weights[n & 1];
}

// The plain build rounds the product of the two weights before it adds that.
KERNEL double k_table_read_later(int n, double* a, double* b, double x) {
  double weights[2];
  for (int i = 0; i < n; i++) b[i] = a[i] / 3;
  weights[0] = 0.3, weights[1] = 0.7;
  for (int i = 0; i < n; i++) a[i] = b[i] * weights[i & 1];
  return weights[0] * weights[1] + x;
}

KERNEL void k_reports_steps(int n, double* a, double* b) {
  for (int step = 0; step < 3; step++) {
    double total = 0;
    for (int i = 0; i < n; i++) b[i] = a[i] / 3; // fused
    for (int i = 0; i < n; i++) total += a[i] = b[i] * b[i];
    if (total > 1) printf("%a\n", total);
  }
}

// No variant could test the results before it has them, so the run ends before that loop.
KERNEL void k_checks_results(int n, double* a, double* b) {
  for (int i = 0; i < n; i++) b[i] = a[i] / 3; // fused
  for (int i = 0; i < n; i++) a[i] = b[i] * b[i];
  for (int i = 0; i < n; i++)
    if (a[i] < 0) abort();
}

} // namespace

int main() {
  const int n = hidden(3001);
  for (int repeat = 0; repeat < 3; repeat++) {
    CHECK(k_new(n, data.a));
    CHECK(k_owned(n, data.a));
    CHECK(k_vector(n, data.a));
    CHECK(k_returned(hidden(50), hidden(61), data.a));
    CHECK(k_own_table(n, data.a, data.b));
    CHECK_VALUE(k_table_read_later(n, data.a, data.b, -0.21 * hidden(1)));
    CHECK(k_reports_steps(n, data.a, data.b));
    CHECK(k_checks_results(n, data.a, data.b));
  }
}
