// Fits the weights of a machine profile to measured times. A profile must serve processors that it
// was not fitted on, so each weight is held near its old value unless the times demand otherwise.
#pragma once

#include "passes/cost/profile.h"
#include "passes/cost/tree_features.h"

namespace loopswap::cost {

struct TimedVariant {
  Features features;
  double ns = 0;
};

/// The variants of one kernel.
using TimedKernel = std::vector<TimedVariant>;

/// Lowers the errors of the predicted times, and above all of their ratios within each kernel,
/// since those decide the ranking. `stiffness` weighs a weight's change against one kernel's
/// errors.
MachineProfile fitProfile(MachineProfile profile, std::span<const TimedKernel> kernels,
                          double stiffness);

} // namespace loopswap::cost
