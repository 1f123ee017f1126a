// Streams of known traffic, against which a CPU's event table can be checked.
#pragma once

#include "passes/cache/cache_geometry.h"
#include "runtime/counters/counters.h"

namespace loopswap::doctor {

/// Dependent loads that visit every line of a buffer in a random order, round after round.
struct Walk {
  std::int64_t bytes = 0;
  double nsPerLoad = 0;
  /// Empty if nothing was counted.
  std::optional<counters::Counts> countsPerLoad;
};

/// One that fits the first level, and one that overflows each level several times.
std::vector<std::int64_t> walkSizesFor(const CacheGeometry& caches);

Walk walkBuffer(std::int64_t bytes, std::int64_t lineBytes, counters::Counters& counters);

enum class CountCheck : std::uint8_t { Right, TooFew, TooMany, CannotTell };

/// Each load of a walk must miss a level much smaller than the buffer, and hit a much larger one.
CountCheck checkCount(double missesPerLoad, std::int64_t bufferBytes, const CacheLevel& level);

} // namespace loopswap::doctor
