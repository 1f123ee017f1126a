#pragma once

#include "tools/report/trace.h"

#include <ostream>

namespace loopswap::report {

struct SummaryOptions {
  bool color = false;
  /// The whole text report in place of one screen.
  bool details = false;
  /// The program with its arguments.
  std::vector<std::string> command;
  /// The files that hold the trace, if they are kept.
  std::vector<std::string> traces;
};

/// What `loopswap run` prints. It ends with the speed-up, and the command that is worth most next.
void writeSummary(std::ostream& out, const TracedRun& trace, const SummaryOptions& options);

} // namespace loopswap::report
