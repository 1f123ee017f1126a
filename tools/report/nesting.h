// Which regions lie inside which, and so whose time includes whose.
//
// A run is no loop of the source, and its original is just its nests. So that no time is shown
// twice, a run either takes the place of its nests or stands beside them. It takes their place if
// most of its time is in shapes with a winner, or if none of its nests got hot. Beside them, it has
// only the time of its variants.
#pragma once

#include "tools/report/trace.h"

#include <set>

namespace loopswap::report {

class Nesting {
public:
  /// The trace must outlive it.
  explicit Nesting(const TracedRun& trace);

  /// The region directly around it, if that is hot and its time includes this one's.
  [[nodiscard]] const TracedRegion* outerOf(const TracedRegion& region) const;
  /// It and the hot regions around it, from the inside out.
  [[nodiscard]] std::vector<const TracedRegion*> chainOf(const TracedRegion& region) const;
  [[nodiscard]] bool isBesideItsNests(const TracedRegion& region) const;
  /// The run that takes its place, or null.
  [[nodiscard]] const TracedRegion* runInPlaceOf(const TracedRegion& region) const;
  /// The shape's totals, with only the time that reports show for it.
  [[nodiscard]] Totals totalsOf(const TracedRegion& region, const TracedShape& shape) const;

private:
  /// Copies of a region have one hash. A hot one is preferred.
  std::map<std::string_view, const TracedRegion*> byHash_;
  std::set<std::string_view> besideTheirNests_;
};

} // namespace loopswap::report
