// Beyond the first level, a real cache is indexed by physical address. A line's place in its page
// then chooses only a group of sets, and the page's *colour* chooses the set within that group.
// Linux hands out pages of any colour, so some sets overflow while the cache still has room.
#pragma once

#include "passes/cache/cache_geometry.h"

namespace loopswap::model {

/// 1 if a page covers all of the sets.
std::int64_t coloursOf(const CacheLevel& cache, std::int64_t pageBytes);

/// The same cache with each group of sets as one set, which is all that a virtual address tells.
CacheLevel withColoursJoined(CacheLevel cache, std::int64_t colours);

/// The chance that a line is evicted from a set of so many ways, while `competing` other lines of
/// its group are touched.
double evictionChanceAmongColours(double competing, std::int64_t colours, std::int64_t ways);

} // namespace loopswap::model
