#pragma once

#include "tools/report/source_loops.h"

#include <ostream>

namespace loopswap::report {

struct TextOptions {
  bool color = false;
  /// How many loops get a row, and how many shapes a table.
  std::size_t top = 10;
  LoopOrder order = LoopOrder::ByTime;
};

void writeText(std::ostream& out, const TracedRun& trace, const TextOptions& options);

} // namespace loopswap::report
