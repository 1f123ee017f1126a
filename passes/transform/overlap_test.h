// Tests for overlap that a variant makes as it runs. They serve where the guard cannot know an
// array's addresses before the call, as when the nest loads its pointers.
#pragma once

#include "passes/tree/tree.h"

namespace loopswap {

/// The values that a counter takes, as I64 expressions.
struct CounterRange {
  std::string counter;
  Expr first;
  Expr last;
};

/// An I1 that holds only if no read shares a byte with a store while the counters are in their
/// ranges. All accesses are to Memory or Anywhere, and no indirect offset changes with the
/// counters.
Expr testApart(const std::vector<Access>& reads, const std::vector<Access>& stores,
               const std::vector<CounterRange>& ranges, const Tree& tree);

} // namespace loopswap
