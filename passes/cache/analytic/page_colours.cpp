#include "passes/cache/analytic/page_colours.h"

#include <algorithm>
#include <cmath>

namespace loopswap::model {
namespace {

/// True LRU loses every line of a set that is swept with one line too many. Real policies keep
/// some, until the excess is this share of the ways. It was fitted to counts from Cascade Lake.
constexpr double excessThatLosesAll = 0.4;
/// With this many times its ways on average, every set is taken to lose all of its lines.
constexpr double hopelessLoad = 4;

} // namespace

std::int64_t coloursOf(const CacheLevel& cache, std::int64_t pageBytes) {
  return std::max<std::int64_t>(1, cache.sets() * cache.lineBytes /
                                       std::max(pageBytes, cache.lineBytes));
}

CacheLevel withColoursJoined(CacheLevel cache, std::int64_t colours) {
  cache.ways *= colours;
  return cache;
}

// The number of competing lines that have the line's own colour is binomial.
double evictionChanceAmongColours(double competing, std::int64_t colours, std::int64_t ways) {
  const double sameColour = 1 / static_cast<double>(colours);
  const auto capacity = static_cast<double>(ways);
  if (competing * sameColour > hopelessLoad * capacity) return 1;
  double chanceLeft = 1;
  double logChance = competing * std::log1p(-sameColour);
  double evicted = 0;
  for (std::int64_t count = 0; chanceLeft > 0; ++count) {
    const auto others = static_cast<double>(count);
    const double lost =
        std::clamp((others + 1 - capacity) / (excessThatLosesAll * capacity), 0.0, 1.0);
    const bool isLast = lost == 1 || others >= competing;
    const double chance = isLast ? chanceLeft : std::min(chanceLeft, std::exp(logChance));
    evicted += chance * lost;
    chanceLeft -= chance;
    if (!isLast)
      logChance += std::log((competing - others) / (others + 1) * sameColour / (1 - sameColour));
  }
  return evicted;
}

} // namespace loopswap::model
