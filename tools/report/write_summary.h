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

/// The one that follows the advice for the most time, if that is worth it. `program` is as typed.
std::optional<std::string> commandThatHelps(const TracedRun& trace, const std::string& program);

} // namespace loopswap::report
