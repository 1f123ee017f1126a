// A time step whose sweeps lie in three files, and pass their results on in temporaries.
#include "field.h"

#include <cstdio>
#include <string>

namespace {

[[gnu::noinline]] void step(Field& level, const Field& weight, int rows, int columns) {
  const Field change = weighted(limited(slope(level, rows, columns), 0.7), weight);
  for (std::size_t at = 0; at < level.size(); ++at) level[at] += change[at];
}

} // namespace

int main(int count, char** arguments) {
  if (count != 3) return 2;
  const int rows = std::stoi(arguments[1]);
  const int columns = rows + 8;
  Field level(static_cast<std::size_t>(rows) * columns);
  Field weight(level.size());
  for (std::size_t at = 0; at < level.size(); ++at) {
    level[at] = static_cast<double>(at * 7 % 101) / 97;
    weight[at] = 0.1 + (static_cast<double>(at % 17) / 190);
  }
  for (int left = std::stoi(arguments[2]); left > 0; --left) step(level, weight, rows, columns);
  double sum = 0;
  for (const double value : level) sum = (sum * 0.999) + value;
  std::printf("%a\n", sum);
}
