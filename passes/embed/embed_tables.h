#pragma once

#include "passes/embed/region.h"

namespace loopswap::embed {

/// Records in the finished copy what its small constant tables hold, so that they can be folded.
/// They stay inputs, for the subscripts that are not known even then.
void embedTables(RegionCopy& region);

} // namespace loopswap::embed
