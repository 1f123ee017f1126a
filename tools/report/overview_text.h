// The parts of the text that are about the whole program, which the report and the summary of
// `loopswap run` share.
#pragma once

#include "tools/report/coverage.h"
#include "tools/report/source_loops.h"

#include <ostream>

namespace loopswap::report {

/// "./solver ran for 4.00 s (adapt mode)"
std::string runTimeText(const TracedRun& trace);
/// "about 1.25x as fast as on its original code", or why that is not known.
std::string speedUpText(const TracedRun& trace);
/// Sentences on the trials, the waits and the worker.
std::string costText(const Totals& totals);
/// "3.70 s", or "~3.70 s" if over a tenth of it is an estimate.
std::string timeText(const Totals& totals);
/// "multiply  solver.cpp:3, part of line 2"
std::string nameOf(const SourceLoop& loop);

void writeCoverage(std::ostream& out, const TracedRun& trace);

/// A row for each of the first `count` loops, with its reason and advice.
void writeLoops(std::ostream& out, const TracedRun& trace, const std::vector<SourceLoop>& loops,
                std::size_t count, bool color);

/// "2 regions ran too briefly to be tuned.", or empty.
std::string coldRegionsText(const TracedRun& trace);

} // namespace loopswap::report
