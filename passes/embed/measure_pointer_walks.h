// A loop from one pointer to another has a size, though no variable holds it.
#pragma once

#include "passes/embed/frame_evaluator.h"

namespace loopswap::embed {

/// Where the copy walks from one input pointer to another, or subtracts them, makes their distance
/// in bytes an input that the evaluator's function fills, and has the copy use that.
void measurePointerWalks(RegionCopy& region, CopyAnalyses& analyses, FrameEvaluator& evaluator);

} // namespace loopswap::embed
