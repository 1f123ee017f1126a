#pragma once

#include "passes/embed/region_table.h"

namespace loopswap::embed {

/// Adds the note of protocol/region_note.h to the module.
void addRegionNote(llvm::Module& module, const EmbeddedRegion& region);

} // namespace loopswap::embed
