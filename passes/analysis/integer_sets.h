// Exact answers about integer points, from isl. Each throws a Limit error if isl needs too long.
#pragma once

#include "passes/analysis/inequalities.h"

namespace loopswap {

/// Asks isl only if elimination cannot tell.
bool hasIntegerPoint(const Constraints& constraints);
bool hasIntegerPointByIsl(const Constraints& constraints);

Range exactRangeOf(const Affine& value, const Constraints& context);

/// The points `image` for all values of `counters` in `domain`. Other variables are parameters.
struct MappedSet {
  std::vector<std::string> counters;
  Constraints domain;
  std::vector<Affine> image;
};

/// Whether the pieces together have exactly the points of `whole`; empty if that takes long to
/// tell.
std::optional<bool> haveSameImage(const MappedSet& whole, const std::vector<MappedSet>& pieces);

} // namespace loopswap
