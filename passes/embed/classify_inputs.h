// Decides which inputs make up a call's shape.
#pragma once

#include "passes/embed/region.h"

namespace llvm {
class LoopInfo;
}

namespace loopswap::embed {

/// Gives every input its role. `loops` are the copy's.
void classifyInputs(RegionCopy& region, const llvm::LoopInfo& loops);

} // namespace loopswap::embed
