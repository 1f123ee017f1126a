// The classic loop costs of Carr, McKinley and Tseng, for people to compare with the model's.
#pragma once

#include "passes/tree/tree.h"

namespace loopswap {

struct LoopCost {
  std::string counter;
  std::uint32_t line = 0;
  /// The cache lines that the nest would touch with this loop innermost, if nothing stayed in the
  /// cache from one execution of that loop to the next.
  double lines = 0;
};

/// The loops around the busiest statement, costliest first: the best order, outermost first.
std::vector<LoopCost> rankLoops(const Tree& tree, std::int64_t lineBytes);

} // namespace loopswap
