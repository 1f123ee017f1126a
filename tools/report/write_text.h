#pragma once

#include "tools/report/trace.h"

#include <ostream>

namespace loopswap::report {

struct TextOptions {
  bool color = false;
  /// How many shapes get a table, by the time they took.
  std::size_t top = 10;
  /// Also remarks, refused schedules, verdicts and notes.
  bool reasons = false;
};

void writeText(std::ostream& out, const TracedRun& trace, const TextOptions& options);

} // namespace loopswap::report
