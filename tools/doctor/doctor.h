#pragma once

#include "passes/cache/cache_geometry.h"
#include "runtime/counters/counters.h"

#include <ostream>

namespace loopswap::doctor {

/// Describes the caches, vector units and counters, and tries the counters on known traffic.
/// Returns false if one counted wrongly; having none is no fault.
bool examine(std::ostream& out, const CacheGeometry& caches, counters::Counters& counters);

} // namespace loopswap::doctor
