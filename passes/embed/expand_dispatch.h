// Turns markers into the code that calls the runtime.
#pragma once

#include "passes/embed/region_table.h"

namespace loopswap::embed {

/// Call once the host is optimized. Notes in the table which regions have a dispatch, and returns
/// whether there was any marker.
bool expandDispatch(llvm::Function& host, RegionTable& regions);

} // namespace loopswap::embed
