#include "tests/cache/accuracy.h"

#include "passes/cache/analytic/predict_misses.h"
#include "passes/cache/simulator/simulate_misses.h"

#include <algorithm>
#include <cmath>
#include <fmt/format.h>

namespace loopswap::corpus {

double Comparison::error() const {
  return std::abs(predicted - simulated) / std::max(simulated, 1.0);
}

std::vector<Comparison> compare(const Instance& instance, const CacheGeometry& caches) {
  const auto predicted = predictMisses(instance.tree, caches, instance.inputs).byLevel();
  const DetailedSimulation simulated =
      simulateInDetail(instance.tree, caches, instance.inputs, 1e12);
  std::vector<Comparison> levels;
  for (std::size_t level = 0; level < predicted.size(); ++level) {
    const double misses = simulated.levels[level].misses;
    levels.push_back({predicted[level].misses, misses,
                      std::max(misses, predicted[level].misses) > simulated.accesses / 1000});
  }
  return levels;
}

double quantile(std::vector<double> values, double share) {
  if (values.empty()) return 0;
  std::ranges::sort(values);
  const auto rank = static_cast<std::size_t>(std::ceil(share * static_cast<double>(values.size())));
  return values[std::max<std::size_t>(rank, 1) - 1];
}

void printSummary(const Series& series) {
  if (series.empty()) return;
  fmt::print(
      "\n| | Cases | Least | Median | 90th percentile | Most |\n|---|---|---|---|---|---|\n");
  for (const auto& [name, values] : series)
    fmt::print("| {} | {} | {:.1f} | {:.1f} | {:.1f} | {:.1f} |\n", name, values.size(),
               quantile(values, 0), quantile(values, 0.5), quantile(values, 0.9),
               quantile(values, 1));
}

} // namespace loopswap::corpus
