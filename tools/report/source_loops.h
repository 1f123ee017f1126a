// The shapes of a run, grouped by the loop in the source that they belong to.
#pragma once

#include "tools/report/trace.h"

namespace loopswap::report {

/// Inlining and templates make several regions of one loop, and each region has its shapes. A run
/// counts as one loop.
struct SourceLoop {
  /// The one that took the most time comes first, and gives the loop its name. For a run, it is
  /// the longest with a winner. Empty for a place that only the profiler saw.
  std::vector<ShapeOfRegion> shapes;
  /// The time that only the profiler saw is in `unwatchedNs`.
  Totals totals;
  /// The region whose time includes this loop's, or null.
  const TracedRegion* outer = nullptr;
  /// Set if it has time that no shape includes.
  const SampledPlace* place = nullptr;
  /// It is a run, and has only the time of its variants.
  bool isBesideItsNests = false;

  /// Only for a loop with shapes.
  [[nodiscard]] const TracedRegion& region() const { return *shapes.front().region; }
  [[nodiscard]] const std::string& kernel() const {
    return shapes.empty() ? place->kernel : region().kernel;
  }
  [[nodiscard]] const std::string& file() const {
    return shapes.empty() ? place->file : region().file;
  }
  [[nodiscard]] std::int64_t line() const { return shapes.empty() ? place->line : region().line; }
  [[nodiscard]] std::string location() const;
  [[nodiscard]] bool isRun() const { return !shapes.empty() && region().run; }
  /// False for the code of a function outside its loops.
  [[nodiscard]] bool isLoop() const {
    return !shapes.empty() || place->kind != PlaceKind::Function;
  }
  [[nodiscard]] std::size_t winnerCount() const;
  /// Net of tuning. Nothing without shapes, or if the original of one was never timed.
  [[nodiscard]] std::optional<double> savedNs() const;
};

/// Trials and noise give each loop a small gain or loss. This is 0 for such a one, which would only
/// distract a reader.
double shownSavingNs(double ns, bool hasWinner, double runNs);

enum class LoopOrder { ByTime, ByTimeSaved };

/// The largest comes first. They include the profiler's places with 0.5% of the run or more.
std::vector<SourceLoop> sourceLoops(const TracedRun& trace, LoopOrder order = LoopOrder::ByTime);

} // namespace loopswap::report
