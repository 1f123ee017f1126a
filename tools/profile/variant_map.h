// A variant is in no file, so its samples are placed by the addresses that the trace gives.
#pragma once

#include "tools/report/trace.h"

namespace loopswap::profile {

class VariantMap {
public:
  /// The trace must outlive it.
  explicit VariantMap(const report::TracedRun& trace);

  /// The region whose variant had the address at that time of the run, or null.
  [[nodiscard]] const report::TracedRegion* regionAt(std::uint64_t address, double at) const;

private:
  /// In the order in which they were linked.
  std::vector<std::pair<report::TracedCode, const report::TracedRegion*>> codes_;
};

} // namespace loopswap::profile
