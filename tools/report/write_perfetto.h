#pragma once

#include "tools/report/trace.h"

#include <ostream>

namespace loopswap::report {

/// Chrome trace JSON: a slice for each timed call and compile, counter tracks, and instants.
void writePerfetto(std::ostream& out, const TracedRun& trace);

} // namespace loopswap::report
