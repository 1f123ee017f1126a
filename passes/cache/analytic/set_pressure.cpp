#include "passes/cache/analytic/set_pressure.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace loopswap::model {
namespace {

/// With more ways than this, a cache counts as fully associative.
constexpr std::size_t mostWays = 32;
/// Patches that move against each other by less are taken to meet at random.
constexpr std::int64_t leastLockedStep = 256;

/// They are alike and close, or one is at the edge of the other.
bool lieTogether(const Box& a, const Box& b, std::size_t rank) {
  const Box hull = a.hullWith(b);
  bool alike = true;
  bool besideA = true;
  bool besideB = true;
  for (std::size_t d = 0; d < rank; ++d) {
    const double step = d + 1 == rank ? 32 : 1;
    alike = alike && hull.extent(d) <= (2 * std::min(a.extent(d), b.extent(d))) + (4 * step);
    besideA = besideA && hull.extent(d) <= (1.1 * a.extent(d)) + (step / 2);
    besideB = besideB && hull.extent(d) <= (1.1 * b.extent(d)) + (step / 2);
  }
  return alike || besideA || besideB;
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

/// The bytes by whose multiples two patches move against each other, on the sets that they lie in.
double relativeStep(const Patch& a, const Patch& b) {
  if (a.motion == nullptr || b.motion == nullptr) return 1;
  std::int64_t step = 0;
  const auto include = [&](double bytes) {
    const bool whole = bytes == std::floor(bytes) && std::abs(bytes) < 0x1p62;
    step = whole ? std::gcd(step, static_cast<std::int64_t>(bytes)) : 1;
  };
  include(a.period);
  include(b.period);
  for (std::size_t depth = 0; depth <= a.depth && step >= leastLockedStep; ++depth)
    include(a.motion->factorAt(depth) - b.motion->factorAt(depth));
  return static_cast<double>(step);
}

/// With power-of-two strides, patches that do not move alike may still meet always or never.
double sharedSetsOutOfStep(const Patch& own, const Patch& other) {
  const bool striped = own.width < own.period && other.width < other.period;
  const double step = striped ? relativeStep(own, other) : 1;
  if (step < leastLockedStep) return other.width / other.period;
  // Of `other`, repeated at every step: the bytes of it up to a distance from its start.
  const auto coveredUpTo = [&](double distance) {
    const double steps = std::floor(distance / step);
    return (steps * other.width) + (std::floor(other.width / step) * (distance - (steps * step))) +
           std::min(distance - (steps * step), std::fmod(other.width, step));
  };
  const double distance = std::fmod(own.start - other.start, step);
  const double overlap = coveredUpTo(distance + own.width) - coveredUpTo(distance);
  return std::min(1.0, overlap / own.width * step / other.period);
}

/// The share of the sets of `own` that `other` lies in too.
double sharedSets(const Patch& own, const Patch& other) {
  // Columns of one array whose rows are a period long share sets only where they overlap.
  const bool sameRows = own.array == other.array && own.period == own.rowStride;
  const bool inStep = own.pace != 0 && own.pace == other.pace;
  if (!(inStep || sameRows) || own.period != other.period || other.width >= other.period)
    return sharedSetsOutOfStep(own, other);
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

  /// By count, the chance of so many more lines. The chance of none is not read.
  void add(std::span<const double> chances) {
    for (std::size_t n = ways_; n-- > 0;) {
      const double before = chances_[n];
      for (std::size_t more = 1; more < chances.size(); ++more) {
        chances_[n] -= before * chances[more];
        chances_[std::min(n + more, ways_)] += before * chances[more];
      }
    }
  }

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

/// The sum of (step * k + start) / divisor for k from 0 to count - 1.
std::uint64_t sumOfQuotients(std::uint64_t count, std::uint64_t step, std::uint64_t start,
                             std::uint64_t divisor) {
  std::uint64_t sum = 0;
  while (count != 0) {
    sum += (count * (count - 1) / 2 * (step / divisor)) + (count * (start / divisor));
    step %= divisor;
    // What is left is the lattice points under a line; count them along the other axis.
    const std::uint64_t top = (step * count) + (start % divisor);
    count = top / divisor;
    start = top % divisor;
    std::swap(step, divisor);
  }
  return sum;
}

/// Counts exactly how many rows share a set, at sample places in the rows.
void findCrowding(Patch& patch, const CacheLevel& cache) {
  constexpr int samples = 32;
  const auto way = static_cast<std::uint64_t>(cache.sets() * cache.lineBytes);
  const double rows = std::max(
      1.0, std::round(patch.lines * static_cast<double>(cache.lineBytes) / patch.rowBytes));
  const auto stride =
      static_cast<std::uint64_t>(std::fmod(patch.rowStride, static_cast<double>(way)));
  const auto rowBytes = static_cast<std::uint64_t>(std::ceil(patch.rowBytes));
  patch.crowding.assign(static_cast<std::size_t>(cache.ways) + 2, 0);
  for (int sample = 0; sample < samples; ++sample) {
    const auto row = static_cast<std::uint64_t>(rows * std::fmod((sample + 0.5) * 0.618034, 1.0));
    const auto inRow = static_cast<std::uint64_t>(patch.rowBytes * (sample + 0.5) / samples);
    const std::uint64_t place = (((row * stride) + inRow) % way) + way;
    const auto rowsUpTo = [&](std::uint64_t byte) {
      return sumOfQuotients(static_cast<std::uint64_t>(rows), way - stride, byte, way);
    };
    const std::uint64_t count = rowsUpTo(place) - rowsUpTo(place - rowBytes);
    patch.crowding[std::clamp<std::size_t>(count, 1, patch.crowding.size() - 1)] += 1.0 / samples;
  }
}

double linesPerSet(const Patch& patch, const CacheLevel& cache) {
  return patch.lines * patch.period / (patch.width * static_cast<double>(cache.sets()));
}

void addOwn(Competitors& competitors, const Patch& own, const CacheLevel& cache) {
  // A line does not compete with itself, and is more likely to be in one of the fuller sets.
  if (!own.crowding.empty()) return competitors.add(std::span(own.crowding).subspan(1));
  const double mean = linesPerSet(own, cache);
  const double fewer = std::floor(mean);
  competitors.add(1, std::max(0.0, fewer - 1 + ((mean - fewer) * (fewer + 1) / mean)));
}

void addOther(Competitors& competitors, const Patch& own, const Patch& other,
              const CacheLevel& cache) {
  const double shared = sharedSets(own, other);
  if (other.crowding.empty() || other.crowding.back() > 0 || shared != other.width / other.period)
    return competitors.add(shared, linesPerSet(other, cache));
  std::array<double, mostWays + 2> chances{};
  double occupied = 0;
  for (std::size_t count = 1; count < other.crowding.size(); ++count) {
    chances[count] = other.crowding[count] * other.lines /
                     (static_cast<double>(cache.sets()) * static_cast<double>(count));
    occupied += chances[count];
  }
  for (double& chance : chances) chance /= std::max(occupied, 1.0);
  competitors.add(std::span(chances).first(other.crowding.size()));
}

double evictionChanceOf(const Patch& own, std::span<const Patch> patches, const CacheLevel& cache) {
  Competitors competitors(static_cast<std::size_t>(cache.ways));
  addOwn(competitors, own, cache);
  for (const Patch& other : patches)
    if (&other != &own) addOther(competitors, own, other, cache);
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
              .pace = layout.baseKnown ? box.pace : 0,
              .motion = layout.baseKnown ? box.motion : nullptr};
  bool inOnePiece = true;
  for (std::size_t d = layout.rank(); d-- > 0;) {
    patch.start += box.begin[d] * layout.strides[d];
    if (d + 1 == layout.rank() || box.extent(d) <= 1) continue;
    const double stride = std::abs(layout.strides[d] + (d == box.shearAlong ? box.shear : 0));
    const bool firstGaps = inOnePiece && patch.width < std::min(stride, wayBytes);
    inOnePiece = inOnePiece && patch.width >= stride;
    patch.rowBytes = firstGaps && box.extent(d) > static_cast<double>(cache.ways) ? patch.width : 0;
    patch.rowStride = stride;
    if (patch.width < patch.period) repeat(patch, box.extent(d), stride);
  }
  return patch;
}

double evictionChance(std::span<Patch> patches, std::size_t array, const CacheLevel& cache) {
  double allLines = 0;
  double fullestSet = 0;
  for (const Patch& patch : patches) {
    allLines += patch.lines;
    // Rows that drift across the sets pile up to twice as high in the middle.
    fullestSet += std::ceil(linesPerSet(patch, cache) * (patch.rowBytes > 0 ? 2 : 1));
  }
  const auto capacity = static_cast<double>(cache.lines());
  if (static_cast<std::size_t>(cache.ways) > mostWays) return allLines > capacity ? 1 : 0;
  if (fullestSet <= static_cast<double>(cache.ways)) return 0;
  for (Patch& patch : patches)
    if (patch.rowBytes > 0 && patch.crowding.empty() && allLines < 2 * capacity)
      findCrowding(patch, cache);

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
