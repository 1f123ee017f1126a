#include "passes/model/set_pressure.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace loopswap::model {
namespace {

/// With more ways than this, a cache counts as fully associative.
constexpr std::size_t mostWays = 32;

bool lieTogether(const Box& a, const Box& b, std::size_t rank) {
  const Box hull = a.hullWith(b);
  for (std::size_t d = 0; d < rank; ++d) {
    const double slack = d + 1 == rank ? 128 : 4;
    if (hull.extent(d) > (2 * std::min(a.extent(d), b.extent(d))) + slack) return false;
  }
  return true;
}

/// Repeats a patch `count` times at a stride. The copies bunch into q runs whenever q strides come
/// near a whole number of periods, and Euclid's algorithm finds the q for which they come nearest.
void repeat(Patch& patch, double count, double stride) {
  const double period = patch.period;
  const double width = patch.width;
  double covered = period;
  double runs = 1;
  double previousRuns = 0;
  double drift = std::fmod(stride, period);
  double previousDrift = period;
  patch.width = period;
  while (runs <= count) {
    const double runWidth = width + (drift * ((count / runs) - 1));
    if (runs * runWidth < covered) {
      covered = runs * runWidth;
      patch.width = runWidth;
      patch.period = period / runs;
    }
    if (drift < 0.5 || runs * width >= covered) break;
    const double quotient = std::floor(previousDrift / drift);
    previousRuns = std::exchange(runs, (quotient * runs) + previousRuns);
    previousDrift = std::exchange(drift, previousDrift - (quotient * drift));
  }
}

/// The share of the sets of `own` that `other` lies in too.
double sharedSets(const Patch& own, const Patch& other) {
  const bool inStep = own.pace != 0 && own.pace == other.pace && own.period == other.period;
  if (!inStep || other.width >= other.period) return other.width / other.period;
  double distance = std::fmod(other.start - own.start, own.period);
  if (distance < 0) distance += own.period;
  const auto overlapAt = [&](double begin) {
    return std::max(0.0, std::min(own.width, begin + other.width) - std::max(0.0, begin));
  };
  return (overlapAt(distance) + overlapAt(distance - own.period)) / own.width;
}

/// The distribution of the number of lines that compete for one set, up to the number of ways.
class Competitors {
public:
  explicit Competitors(std::size_t ways) : ways_(ways) { chances_[0] = 1; }

  /// With the given chance, a number of lines whose mean is `lines` and whose spread is least.
  void add(double chance, double lines) {
    lines = std::min(lines, static_cast<double>(ways_));
    const auto fewer = static_cast<std::size_t>(lines);
    const double oneMore = lines - static_cast<double>(fewer);
    for (std::size_t n = ways_; n-- > 0;) {
      const double moved = chances_[n] * chance;
      chances_[n] -= moved;
      chances_[std::min(n + fewer, ways_)] += moved * (1 - oneMore);
      chances_[std::min(n + fewer + 1, ways_)] += moved * oneMore;
    }
  }

  [[nodiscard]] double chanceOfFullSet() const { return chances_[ways_]; }

private:
  std::size_t ways_;
  std::array<double, mostWays + 1> chances_{};
};

double evictionChanceOf(const Patch& own, std::span<const Patch> patches, const CacheLevel& cache) {
  const auto sets = static_cast<double>(cache.sets());
  const auto linesPerSet = [&](const Patch& patch) {
    return patch.lines * patch.period / (patch.width * sets);
  };
  Competitors competitors(static_cast<std::size_t>(cache.ways));
  // A line is more likely to be in one of the fuller sets, and does not compete with itself.
  const double mean = linesPerSet(own);
  const double fewer = std::floor(mean);
  competitors.add(1, std::max(0.0, fewer - 1 + ((mean - fewer) * (fewer + 1) / mean)));
  for (const Patch& other : patches)
    if (&other != &own) competitors.add(sharedSets(own, other), linesPerSet(other));
  return competitors.chanceOfFullSet();
}

} // namespace

std::vector<Box> clustersOf(std::span<const Box> boxes, std::size_t rank) {
  std::vector<Box> clusters;
  for (const Box& box : boxes) {
    const auto near = std::ranges::find_if(
        clusters, [&](const Box& cluster) { return lieTogether(cluster, box, rank); });
    if (near == clusters.end())
      clusters.push_back(box);
    else
      *near = near->hullWith(box);
  }
  return clusters;
}

Patch placeInSets(const Box& box, const Layout& layout, const LineGrid& grid,
                  const CacheLevel& cache) {
  const auto wayBytes = static_cast<double>(cache.sets() * cache.lineBytes);
  Patch patch{.start = layout.base,
              .width = std::min(rowBytesOf(box, layout, grid), wayBytes),
              .period = wayBytes,
              .pace = layout.baseKnown ? box.pace : 0};
  for (std::size_t d = layout.rank(); d-- > 0;) {
    patch.start += box.begin[d] * layout.strides[d];
    if (d + 1 < layout.rank() && box.extent(d) > 1 && patch.width < patch.period)
      repeat(patch, box.extent(d), layout.strides[d]);
  }
  return patch;
}

double evictionChance(std::span<const Patch> patches, std::size_t array, const CacheLevel& cache) {
  if (static_cast<std::size_t>(cache.ways) > mostWays) {
    double lines = 0;
    for (const Patch& patch : patches) lines += patch.lines;
    return lines > static_cast<double>(cache.lines()) ? 1 : 0;
  }
  double lines = 0;
  double evicted = 0;
  for (const Patch& patch : patches) {
    if (patch.array != array) continue;
    lines += patch.lines;
    evicted += patch.lines * evictionChanceOf(patch, patches, cache);
  }
  return lines > 0 ? evicted / lines : 0;
}

} // namespace loopswap::model
