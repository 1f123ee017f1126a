#pragma once

#include "tools/report/trace.h"

#include <ostream>

namespace loopswap::report {

/// Each shape, as it ran in two runs. A shape matches by kernel and sizes, so that the runs may be
/// of two versions of the source.
void compareAsText(std::ostream& out, const Trace& before, const Trace& after, bool color);
void compareAsJson(std::ostream& out, const Trace& before, const Trace& after);
void compareAsCsv(std::ostream& out, const Trace& before, const Trace& after);

} // namespace loopswap::report
