// From features and a profile to a time. The formulas here hold no numbers of their own.
#pragma once

#include "passes/cost/profile.h"
#include "passes/cost/tree_features.h"

namespace loopswap::cost {

/// For one run of a block, with its data in the first cache level.
struct BlockPrediction {
  double instructions = 0;
  /// The time that the busiest execution units need.
  double issueCycles = 0;
  /// How much the longest dependence chain grows from one iteration to the next.
  double chainCycles = 0;
};

BlockPrediction predictBlock(const BlockFeatures& features, const MachineProfile& profile);

/// For one call. Computing and waiting for memory partly overlap, so the time is less than the sum.
struct TimePrediction {
  double computeCycles = 0;
  double memoryCycles = 0;
  double nanoseconds = 0;
};

TimePrediction predict(const Features& features, const MachineProfile& profile);

} // namespace loopswap::cost
