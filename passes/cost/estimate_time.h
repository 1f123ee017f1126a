#pragma once

#include "passes/cache/analytic/predict_misses.h"
#include "passes/tree/target.h"

namespace loopswap {

/// What a plan is made for.
struct Machine {
  Target target;
  CacheGeometry caches;
  std::int64_t threads = 1;
  /// Of a real call: they tell how its arrays lie on cache lines and sets.
  std::vector<protocol::Word> inputs;
};

/// Nanoseconds for one call of a finished tree. Its costs are typical ones, not this machine's: it
/// ranks candidates, and measured time picks among them.
double estimateTime(const Tree& tree, const MissPrediction& misses, const Machine& machine);

double countFlops(const Tree& tree);

} // namespace loopswap
