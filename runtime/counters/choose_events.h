#pragma once

#include "runtime/counters/system.h"

namespace loopswap::counters {

/// A group that was seen to count.
struct Choice {
  Availability availability;
  std::vector<Encoding> events;
  /// For each event, the meter that it adds to.
  std::vector<std::size_t> meterOf;
  bool hybrid = false;
};

/// `wanted` is as for `Counters`.
Choice chooseEvents(const std::string& wanted, const System& system);

} // namespace loopswap::counters
