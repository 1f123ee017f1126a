#pragma once

#include "runtime/counters/system.h"

namespace loopswap::counters {

/// A group that was seen to count known traffic.
struct EventSelection {
  Availability availability;
  std::vector<Encoding> events;
  /// For each event, the meter that it adds to.
  std::vector<std::size_t> meterOf;
  bool hybrid = false;
};

/// `wanted` is as for `Counters`.
EventSelection chooseEvents(const std::string& wanted, const PerfSystem& system);

} // namespace loopswap::counters
