#include "passes/plan/generators/threaded_configs.h"

#include <algorithm>
#include <cmath>

namespace loopswap {
namespace {

/// A task of this size takes much longer than handing it to a thread.
constexpr double operationsPerTask = 60'000;
constexpr double largestGrain = 1e9;

} // namespace

std::vector<NestConfig> threadedConfigs(const NestConfig& config, const Nest& nest) {
  std::vector<NestConfig> threaded;
  const auto add = [&](const ParallelLoop& loop, double iterations) {
    NestConfig& added = threaded.emplace_back(config);
    added.parallel = loop;
    added.grain = static_cast<std::int64_t>(
        std::clamp(std::ceil(operationsPerTask * iterations / nest.work), 1.0, largestGrain));
  };
  double iterations = 1;
  for (const std::string& counter : config.orderIn(nest)) {
    iterations *= nest.loop(counter).trips;
    if (config.panelRows != 0 && counter == config.jamLoop) {
      add({config.vectorLoop}, 1);
      add({.counter = counter, .overTiles = true}, 1);
    } else if (config.isBlocked(counter)) {
      add({.counter = counter, .overTiles = true}, 1);
    } else {
      const std::int64_t jammed = counter == config.jamLoop ? config.jam : 1;
      const std::int64_t atOnce = counter == config.vectorLoop ? config.lanes() : jammed;
      add({counter}, iterations / static_cast<double>(atOnce));
    }
  }
  return threaded;
}

} // namespace loopswap
