// The descriptor's estimateWork.
#pragma once

#include "passes/embed/frame_evaluator.h"

namespace loopswap::embed {

/// Multiplies out the trip counts, each taken at the middle iteration of the loops around it.
/// Returns null if the outermost one is unknown.
llvm::Function* writeWorkEstimate(const RegionCopy& region, CopyAnalyses& analyses);
/// Whether a call can do much less than that.
bool maySkipWork(const CopyAnalyses& analyses);

} // namespace loopswap::embed
