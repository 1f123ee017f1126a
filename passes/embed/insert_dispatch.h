// Puts each region's slot, and the path to its variants, in front of the original.
#pragma once

#include "passes/embed/region.h"

namespace loopswap::embed {

/// For all the regions of one function, which share a frame. Changes its control flow.
void insertDispatch(llvm::Function& host, const std::vector<Region>& regions);

} // namespace loopswap::embed
