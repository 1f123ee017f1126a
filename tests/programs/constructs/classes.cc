// Loops as C++ programmers write them.
#include "check.h"

#include <algorithm>
#include <array>
#include <coroutine>
#include <numeric>
#include <span>
#include <stdexcept>
#include <vector>

namespace grid {

template <typename Real> class Matrix {
public:
  Matrix(int rows, int columns, const Real* values)
      : rows_(rows), columns_(columns), cells_(values, values + rows * columns) {}
  Real& operator()(int row, int column) { return cells_[row * columns_ + column]; }
  const Real& operator()(int row, int column) const { return cells_[row * columns_ + column]; }
  int rows() const { return rows_; }
  int columns() const { return columns_; }
  void copyTo(Real* values) const { std::ranges::copy(cells_, values); }

  __attribute__((noinline)) void k_member(Real factor) {
    for (int j = 0; j < columns_; ++j) // expect: region rows_=size columns_=size vectorized
      for (int i = 0; i < rows_; ++i) (*this)(i, j) *= factor;
  }

private:
  int rows_, columns_;
  std::vector<Real> cells_;
};

KERNEL void k_product(const Matrix<double>& a, const Matrix<double>& b, Matrix<double>& c) {
  for (int i = 0; i < c.rows(); ++i) // expect: region c.rows_=size a.columns_=size vectorized
    for (int j = 0; j < c.columns(); ++j)
      for (int k = 0; k < a.columns(); ++k) c(i, j) += a(i, k) * b(k, j);
}

} // namespace grid

KERNEL void k_overload(std::span<float> values) {
  for (float& value : values) value *= value; // expect: region vectorized
}

KERNEL double k_overload(std::vector<double>& values) {
  for (std::size_t i = 0; i < values.size(); ++i) values[i] += 1; // expect: region vectorized
  return values.back();
}

KERNEL double k_iterators(std::vector<double>& to, const std::vector<double>& from) {
  auto source = from.begin();
  for (auto at = to.begin(); at != to.end(); ++at) *at -= *source++; // expect: region vectorized
  return to[5];
}

template <typename Body> static void forEach(int count, Body body) {
  for (int i = 0; i < count; ++i) body(i); // expect: region vectorized
}

KERNEL void k_lambda_body(int n, double s, double* a, const double* b) {
  forEach(n, [&](int i) { a[i] += s * b[i]; });
}

KERNEL void k_lambda_with_loop(int n, double* a) {
  const auto scale = [&](double factor) __attribute__((noinline)) {
    for (int i = 0; i < n; ++i) a[i] *= factor; // expect: region vectorized
  };
  scale(3);
  scale(0.7);
}

KERNEL double k_algorithms(std::span<double> a, std::span<const double> b) {
  std::transform(a.begin(), a.end(), b.begin(), a.begin(), std::plus<>()); // expect: region
  return std::accumulate(a.begin(), a.end(), 0.0);                         // expect: region
}

KERNEL double k_nested_vectors(std::vector<std::vector<double>>& rows) {
  for (std::size_t i = 1; i < rows.size(); ++i) // expect: region
    for (std::size_t j = 0; j < rows[i].size(); ++j) rows[i][j] += rows[i - 1][j];
  return rows.back().back();
}

KERNEL double k_swapped_vectors(std::vector<double>& now, std::vector<double>& next) {
  for (int step = 0; step < 3; ++step) { // expect: stays changes which arrays
    for (std::size_t i = 1; i < now.size(); ++i) next[i] = now[i - 1] + now[i]; // expect: region
    now.swap(next);
  }
  return now[9];
}

struct Point {
  double x, y, z;
  Point operator+(const Point& other) const { return {x + other.x, y + other.y, z + other.z}; }
  Point operator*(double factor) const { return {x * factor, y * factor, z * factor}; }
};

KERNEL void k_value_types(int n, Point* p, const Point* v) {
  for (int i = 0; i < n; ++i) { // expect: region
    const std::array<double, 2> limits = {std::min(p[i].x, 0.5), std::max(p[i].y, 0.5)};
    p[i] = p[i] + v[i] * (limits[0] + limits[1]);
  }
}

struct Pair {
  float first, second;
  Pair operator+(Pair other) const { return {first + other.first, second + other.second}; }
};

KERNEL void k_small_value_types(int n, Pair* p, const Pair* q) {
  for (int i = 0; i < n; ++i) p[i] = p[i] + q[i]; // expect: region
}

KERNEL double k_exception(int n, std::vector<double>& values) {
  const std::vector<double> unwound(3, 1.5);
  int i = 0;
  try {
    for (; i < n; ++i) values.at(i) += unwound[1]; // expect: region
  } catch (const std::out_of_range&) {
    return -i - values.back();
  }
  return values.back();
}

struct Task {
  struct promise_type {
    Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  void finish() {
    while (!handle.done()) handle.resume();
    handle.destroy();
  }
  std::coroutine_handle<promise_type> handle;
};

KERNEL Task k_coroutine(int n, double* a) {
  for (int step = 0; step < 2; ++step) {      // expect: stays coroutine
    for (int i = 0; i < n; ++i) a[i] += step; // expect: region vectorized
    co_await std::suspend_always();
  }
}

int main() {
  const int n = hidden(23), many = hidden(1003);
  grid::Matrix<double> a(n, n, data.a), b = a, c = a;
  refill(0);
  std::vector<double> u(data.a, data.a + many), v(data.b, data.b + many);
  std::vector<std::vector<double>> rows(n, u);

  CHECK(a = {n, n, data.a}, a.k_member(1.7), a.copyTo(data.c));
  CHECK(b = {n, n, data.b}, k_product(a, b, c), c.copyTo(data.c));
  CHECK(k_overload(std::span(data.f, many)));
  CHECK_VALUE(k_overload(u));
  CHECK_VALUE(k_iterators(u, v));
  CHECK(k_lambda_body(many, 0.3, data.a, data.b));
  CHECK(k_lambda_with_loop(many, data.a));
  CHECK_VALUE(k_algorithms(std::span(data.a, many), v));
  CHECK_VALUE(k_nested_vectors(rows));
  CHECK_VALUE(k_swapped_vectors(u, v));
  CHECK(k_value_types(many, reinterpret_cast<Point*>(data.a), reinterpret_cast<Point*>(data.b)));
  CHECK(k_small_value_types(many, reinterpret_cast<Pair*>(data.f), reinterpret_cast<Pair*>(data.g)));
  CHECK_VALUE(k_exception(many + round % 2, u));
  CHECK(k_coroutine(many, data.a).finish());
  std::ranges::copy(u, data.a);
  std::ranges::copy(v, data.b);
  show("vectors", 0);
}
