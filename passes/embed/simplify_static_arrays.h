#pragma once

#include "passes/embed/region_table.h"

#include <llvm/ADT/SetVector.h>

namespace loopswap::embed {

/// In a plain build LLVM splits a static array whose subscripts have all become constants, removes
/// the stores to elements that are never loaded, and folds the elements that never change. It
/// cannot split one that a marker is passed, so this does the rest. Returns the changed functions.
llvm::SmallSetVector<llvm::Function*, 4> simplifyStaticArrays(llvm::Module& module,
                                                              RegionTable& regions);

} // namespace loopswap::embed
