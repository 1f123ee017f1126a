// Streams of known traffic, against which a CPU's event table can be checked.
#pragma once

#include "passes/cache/cache_geometry.h"
#include "runtime/counters/counters.h"

#include <map>

namespace loopswap::doctor {

/// How a walk visits its buffer, round after round.
enum class Pattern : std::uint8_t {
  Chase,  ///< Dependent loads of every line, in a random order.
  Stream, ///< A load from every line, in order, which prefetchers follow.
  Store,  ///< A store to every line, in order.
  Pages,  ///< Dependent loads of one line in every page, in a random order.
};

struct Walk {
  Pattern pattern = Pattern::Chase;
  std::int64_t bytes = 0;
  double nsPerAccess = 0;
  /// Empty if nothing was counted.
  std::optional<counters::Counts> countsPerAccess;
};

/// Walks that fit a level, that just fill the second, and that overflow each several times. They
/// are not yet measured.
std::vector<Walk> walksFor(const CacheGeometry& caches);

/// The buffer has base pages only, whatever the system's setting for huge pages.
Walk measure(Walk walk, const CacheGeometry& caches, counters::Counters& counters);

/// By level. Those are left out that depend on a random order, which the model does not know.
std::map<std::string, double> predictedMissesPerAccess(const Walk& walk,
                                                       const CacheGeometry& caches);

enum class CountCheck : std::uint8_t { Right, TooFew, TooMany, CannotTell };

/// Each access of a walk must miss a level much smaller than the buffer, and hit a much larger one.
CountCheck checkCount(double missesPerAccess, std::int64_t bufferBytes, const CacheLevel& level);
/// The same, allowing for what the meter is known to leave out.
CountCheck checkCount(double missesPerAccess, const Walk& walk, const counters::Meter& meter,
                      const CacheGeometry& caches);

/// As the doctor prints and saves them.
const char* nameOf(Pattern pattern);
const char* nameOf(CountCheck check);
const char* nameOf(counters::Prefetches prefetches);

} // namespace loopswap::doctor
