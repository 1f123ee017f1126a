#pragma once

#include "passes/embed/region_table.h"

namespace loopswap::embed {

/// The kernel's own lines, as if they were one loop's.
SkippedLoop spanOf(const Kernel& kernel);

/// See loop_table.h. Does nothing to a module without debug information.
void addLoopTable(llvm::Module& module, const std::vector<SkippedLoop>& functions,
                  const std::vector<SkippedLoop>& skipped, const RegionTable& regions);

} // namespace loopswap::embed
