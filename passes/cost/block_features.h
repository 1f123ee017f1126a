// What one run of straight-line code asks of a core, with its data in the first cache level.
#pragma once

#include "passes/cost/chains.h"
#include "passes/tree/target.h"
#include "passes/tree/walk.h"

namespace loopswap::cost {

/// Load or store instructions, by how likely they are to cross a cache line.
struct Transfers {
  /// Of one element, or of one row of a block that is transposed in registers.
  double plain = 0;
  /// Of a contiguous vector.
  double vector = 0;
  /// Of a contiguous vector in the application's memory that is wider than
  /// `Target::widestPlainBytes`.
  double wideVector = 0;
};

struct BlockFeatures {
  PerOperation<double> operations;
  Transfers loads;
  Transfers stores;
  /// Stores to some lanes, on a target without cheap masks. A blended one writes the old values
  /// back to the other lanes, which is allowed only where the source program reads them.
  Transfers blendedStores;
  Transfers maskedStores;
  /// The registers that the block needs beyond those of the target.
  double spills = 0;
  /// The registers' worth of loop invariants that no idle register holds, so that each iteration
  /// loads them.
  double reloadedInvariants = 0;
  /// The rows of the application's arrays that whole vectors walk along.
  double vectorStreams = 0;
  /// The rows that single lanes walk along.
  double laneStreams = 0;
  /// Whether some operation is wider than `Target::widestPlainBytes`.
  bool hasWideOperations = false;
  Chains chains;
};

/// Runs the block symbolically, and numbers its values as the compiler's clean-up passes would.
/// Pass `repeats` if the block is the whole body of the innermost loop of `cursor`. What does not
/// change between iterations is then not counted, and chains are followed across iterations.
BlockFeatures blockFeatures(const Body& block, const Cursor& cursor, bool repeats, const Tree& tree,
                            const Target& target);

} // namespace loopswap::cost
