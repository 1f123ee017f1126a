// An exception leaves the loop in its first, a middle or its last iteration. The destructors that it
// runs must see all earlier iterations done, and no later one.
#include <cmath>
#include <cstdio>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

struct Witness {
  const std::vector<double>& values;
  ~Witness() { std::printf("%a\n", std::accumulate(values.begin(), values.end(), 0.0)); }
};

__attribute__((noinline)) void log(std::size_t where, double value) {
  std::printf("large at %zu\n", where);
  if (value > 1e6) throw std::overflow_error("from the log");
}

__attribute__((noinline)) void kernel(const std::vector<double>& in, const std::vector<int>& order,
                                      std::vector<double>& out) {
  const Witness witness{out};
  for (std::size_t i = 0; i < in.size(); ++i) {
    if (!(in[i] >= 0)) throw std::domain_error("bad value at " + std::to_string(i));
    out[i] = (out[i] + 1) / (2 + in[i]) / (3 + in[i]);
    if (in[i] > 1e3) log(i, in[i]);
  }
  for (std::size_t i = 0; i < order.size(); ++i) out[i] = in.at(order[i]) / (3 + out[i]);
}

int main() {
  constexpr int count = 4099;
  std::vector<double> out(count);
  for (const int where : {0, 7, 8, count - 1})
    for (const double value : {1.0, -1.0, 2.0, double(NAN), 2e3, 3.0, 2e6, 4.0}) {
      std::vector<double> in(count, 0.5);
      std::vector<int> order(count);
      std::iota(order.rbegin(), order.rend(), 0);
      in[where] = value;
      if (value == 4) order[where] = where == 0 ? -1 : count;
      try {
        kernel(in, order, out);
      } catch (const std::exception& error) {
        std::puts(error.what());
      }
    }
  return 0;
}
