// Checks the regions of a host again as LLVM optimizes it, and withdraws the dispatch from a copy
// of a nest that can no longer have variants with its bits, or could not gain from them. What is
// left is the plain build's code.
#pragma once

#include "passes/embed/region_table.h"

namespace loopswap::embed {

// Those with a result say whether they changed the function.

/// Withdraws the regions that constants or a new target would make round otherwise, and the copies
/// that have become short.
bool reviewRegions(llvm::Function& host, llvm::FunctionAnalysisManager& analyses,
                   RegionTable& regions);

/// Call after the last inlining and review. `linkerOptimizes` means that constants may still appear
/// where the plugin does not see them.
void pinOriginals(llvm::Function& host, llvm::FunctionAnalysisManager& analyses,
                  RegionTable& regions, bool linkerOptimizes);

/// Call after vectorization. Withdraws the lone, small loops that already stream in wide vectors.
bool withdrawStreams(llvm::Function& host, llvm::FunctionAnalysisManager& analyses,
                     RegionTable& regions);

} // namespace loopswap::embed
