// Puts a choice before a region's original: run it, or let a variant run and skip it.
#pragma once

#include "passes/embed/region.h"

namespace loopswap::embed {

/// The choice is made of markers, tagged with `number`. An outer region must get its dispatch
/// first, since an inner one that shares an exit with it has to end before it.
void insertDispatch(const RegionCopy& region, unsigned number, llvm::GlobalVariable& slot);

} // namespace loopswap::embed
