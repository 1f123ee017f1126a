#pragma once

#include "tools/report/trace.h"

#include <set>
#include <tuple>

namespace loopswap::report {

/// Joins the processes of one run. Regions match by their code and place, shapes by their sizes and
/// variants by their schedule. Calls and totals add up, times and misses are averaged over the
/// timed calls, an interval covers those of all processes, and the winner is the one that most
/// chose.
class TraceMerger {
public:
  /// `trace` holds one process. One that was added before is left out, with a warning.
  void add(TracedRun trace);
  TracedRun finish() &&;

private:
  void mergeRegion(TracedRegion& into, TracedRegion from);
  void mergeShape(TracedShape& into, TracedShape from);

  TracedRun merged_;
  std::set<std::tuple<std::string, std::int64_t, std::int64_t>> processes_;
  std::map<const TracedShape*, std::map<Id, std::size_t>> votes_;
};

} // namespace loopswap::report
