// Finds the regions in a host that LLVM has been inlining into and reshaping.
#pragma once

#include "passes/embed/region_table.h"

#include <llvm/ADT/MapVector.h>

namespace loopswap::embed {

using Blocks = llvm::SmallPtrSet<const llvm::BasicBlock*, 16>;

/// All that one host has of one region. Its blocks and fences include those of its inner regions.
/// Its fences also include those that have come from its helpers, wherever they were called.
struct Presence {
  /// For each copy of the nest, its Armed marker and the blocks from there to its Leave markers.
  llvm::MapVector<llvm::CallInst*, Blocks> copies;
  llvm::SmallVector<llvm::CallInst*> fences;
};

llvm::MapVector<EmbeddedRegion*, Presence> locateRegions(llvm::Function& host,
                                                         RegionTable& regions);

} // namespace loopswap::embed
