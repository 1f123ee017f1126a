#pragma once

#include "passes/tree/target.h"
#include "passes/tree/walk.h"

namespace loopswap {

/// What one run of some straight-line code costs a typical out-of-order core with its data in L1.
struct BlockCost {
  /// Set by the busiest execution unit.
  double issueCycles = 0;
  /// How much the longest dependence chain grows from one iteration to the next.
  double chainCycles = 0;
  double instructions = 0;
};

/// If the block is the whole body of the innermost loop of `cursor`, pass `repeats`: what does not
/// change between iterations is then free.
BlockCost costOfBlock(const Body& block, const Cursor& cursor, bool repeats, const Tree& tree,
                      const Target& target);

} // namespace loopswap
