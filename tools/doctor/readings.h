// All that the doctor finds out about a machine's caches and counters.
#pragma once

#include "tools/doctor/self_test.h"

#include <map>

namespace loopswap::doctor {

struct Readings {
  /// What tells one processor and system from another, by name. Nothing names the host or the user.
  std::map<std::string, std::string> machine;
  CacheGeometry caches;
  counters::Availability counters;
  std::vector<Walk> walks;

  /// One for each meter, or none if the walk was not counted.
  [[nodiscard]] std::vector<CountCheck> checksOf(const Walk& walk) const;
  /// Having no counters is no fault, in either of these.
  [[nodiscard]] bool countedAll() const;
  [[nodiscard]] bool countedRightly() const;
  [[nodiscard]] bool pass() const { return countedAll() && countedRightly(); }
};

Readings takeReadings(const CacheGeometry& caches, counters::Counters& counters);

} // namespace loopswap::doctor
