// The runtime writes a shape's totals at ever longer intervals, so a trace that is cut short has
// samples of calls that no total includes.
#pragma once

#include "tools/report/trace.h"

namespace loopswap::report {

/// Follows the records of one shape, and brings its totals up to the last of them.
class LateCalls {
public:
  void noteSummary(double at);
  void noteResult(Id variant, double at);
  void noteSample(Id variant, const TracedSample& sample);

  /// Calls that were not timed are taken to have run the winner. `endNs` is where the trace ends.
  void addTo(TracedShape& shape, double endNs) const;

private:
  /// The samples that began after a total was written.
  struct Since {
    double at = 0;
    std::int64_t samples = 0;
    double ns = 0;

    void add(const TracedSample& sample);
  };

  Since summary_;
  std::map<Id, Since> results_;
  std::int64_t lastCall_ = -1;
};

} // namespace loopswap::report
