#pragma once

#include "tools/report/trace.h"

#include <ostream>

namespace loopswap::report {

/// One row for each variant.
void writeCsv(std::ostream& out, const TracedRun& trace);

} // namespace loopswap::report
