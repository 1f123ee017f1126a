// From a loop nest to its bitcode, frame layout and helper functions.
#pragma once

#include "passes/embed/region.h"

#include <llvm/IR/PassManager.h>

namespace loopswap::embed {

/// Call after `pinSharedArithmetic`, and before the nest has fences. Leaves the host's control flow
/// as it is, so that the analyses hold for its other nests.
RegionCopy makeRegion(const Kernel& kernel, llvm::Loop& nest,
                      llvm::FunctionAnalysisManager& analyses, Language language);

} // namespace loopswap::embed
