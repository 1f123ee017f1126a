#pragma once

#include "tools/report/trace.h"

#include <ostream>

namespace loopswap::report {

/// Each shape, as it ran in two runs. A shape matches by kernel and sizes, so that the runs may be
/// of two versions of the source.
void compareAsText(std::ostream& out, const TracedRun& before, const TracedRun& after, bool color);
void compareAsJson(std::ostream& out, const TracedRun& before, const TracedRun& after);
void compareAsCsv(std::ostream& out, const TracedRun& before, const TracedRun& after);

} // namespace loopswap::report
