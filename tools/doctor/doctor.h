// `loopswap doctor` tells a user whether loopswap works on this machine, and what to do if not.
//
// It tries each part the way that an application would. `examineWorker` starts the worker and gives
// it a job. `examine` prints the caches, vector units and counters that were found, and then checks
// the counters on memory traffic whose misses are known (self_test.h), since a table of events can
// be wrong for a new processor. The caches and counters are arguments, so tests can supply their
// own.
#pragma once

#include "passes/cache/cache_geometry.h"
#include "runtime/counters/counters.h"

#include <ostream>

namespace loopswap::doctor {

/// Describes the caches, vector units and counters, and tries the counters on known traffic.
/// Returns false if one counted wrongly; having none is no fault.
bool examine(std::ostream& out, const CacheGeometry& caches, counters::Counters& counters);

} // namespace loopswap::doctor
