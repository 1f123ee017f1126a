#pragma once

#include "tools/report/trace.h"

#include <ostream>

namespace loopswap::report {

/// Each source loop and each shape, as it ran in two runs. A loop matches by its kernel, and a
/// shape also by its sizes, so that the runs may be of two versions of the source. CSV has only
/// shapes.
void compareAsText(std::ostream& out, const TracedRun& before, const TracedRun& after, bool color);
void compareAsJson(std::ostream& out, const TracedRun& before, const TracedRun& after);
void compareAsCsv(std::ostream& out, const TracedRun& before, const TracedRun& after);

} // namespace loopswap::report
