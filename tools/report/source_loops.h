// The shapes of a run, grouped by the loop in the source that they belong to.
#pragma once

#include "tools/report/trace.h"

namespace loopswap::report {

/// Inlining and templates make several regions of one loop, and each region has its shapes.
struct SourceLoop {
  /// Never empty. The one that took the most time comes first, and gives the loop its name.
  std::vector<ShapeOfRegion> shapes;
  Totals totals;
  /// The region whose time includes this loop's, or null.
  const TracedRegion* outer = nullptr;

  [[nodiscard]] const TracedRegion& region() const { return *shapes.front().region; }
  /// Net of tuning. Nothing if the original of one of its shapes was never timed.
  [[nodiscard]] std::optional<double> savedNs() const;
};

enum class LoopOrder { ByTime, ByTimeSaved };

/// The largest comes first.
std::vector<SourceLoop> sourceLoops(const TracedRun& trace, LoopOrder order = LoopOrder::ByTime);

} // namespace loopswap::report
