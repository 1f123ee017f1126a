// `loopswap doctor` tells a user whether loopswap works on this machine, and what to do if not.
//
// It tries each part the way that an application would. `examineWorker` starts the worker and gives
// it a job. `takeReadings` (readings.h) tries the counters on memory traffic whose misses are known
// (self_test.h), since a table of events can be wrong for a new processor. `examine` prints and
// judges those readings. It asks nothing of the machine, so it can also judge those that another
// machine has saved (readings_file.h).
#pragma once

#include "tools/doctor/readings.h"

#include <ostream>

namespace loopswap::doctor {

/// Describes the machine, its caches and its counters. Returns `readings.pass()`.
bool examine(std::ostream& out, const Readings& readings);

} // namespace loopswap::doctor
