// Puts a choice before a region's original: run it, or let a variant run and skip it.
#pragma once

#include "passes/embed/region.h"

namespace loopswap::embed {

/// The choice is made of markers, tagged with `number`.
void insertDispatch(const RegionCopy& region, unsigned number);

} // namespace loopswap::embed
