#pragma once

#include "passes/cache/analytic/flat_nest.h"

namespace loopswap::model {

/// One iteration of a loop, standing for `weight` like it.
struct SampledIteration {
  double value = 0;
  double weight = 1;
  /// How many of those have an iteration before them.
  double weightWithPast = 1;
  /// Its part of the loop's work.
  double share = 1;
};

struct SampledLoop {
  double firstIteration = 0;
  std::vector<SampledIteration> samples;
};

/// Picks about `budget` iterations or fewer of the loop at `depth` around `sites`: one if all are
/// alike, one more for a partial tile, and evenly spaced ones in a triangle.
SampledLoop sampleIterations(std::span<const StatementSite* const> sites, std::size_t depth,
                             double budget, Point& point);

} // namespace loopswap::model
