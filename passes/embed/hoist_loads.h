// Sizes and base pointers live in memory: this makes them inputs.
#pragma once

#include "passes/embed/frame_evaluator.h"

namespace loopswap::embed {

class HostMemory;

/// Replaces invariant loads by inputs that the evaluator's function fills, and watches their cells.
/// Returns an i1 there that is false if the region may need a value that was not safe to load.
llvm::Value* hoistLoads(RegionCopy& region, HostMemory& memory, CopyAnalyses& analyses,
                        FrameEvaluator& evaluator);

} // namespace loopswap::embed
