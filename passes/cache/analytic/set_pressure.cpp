#include "passes/cache/analytic/set_pressure.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

namespace loopswap::model {
namespace {

/// With more ways than this, a cache counts as fully associative.
constexpr std::size_t mostWays = 32;
/// Footprints that move against each other by less are taken to meet at random.
constexpr std::int64_t leastLockedStep = 256;
/// Two boxes are alike if their hull is at most twice the smaller one, give or take a few steps.
/// A step is one row, or half a cache line within a row.
constexpr double alikeHullFactor = 2;
constexpr double alikeSlackSteps = 4;
constexpr double stepBytesInRow = 32;
/// A box is at the edge of another if it widens that by at most a tenth, give or take half a step.
constexpr double edgeHullFactor = 1.1;
constexpr double edgeSlackSteps = 0.5;
/// The places in a series of rows at which the lines that share a set are counted.
constexpr int crowdingSamples = 32;
/// Rows that drift across the sets pile up to twice as high in the middle.
constexpr double mostPileUp = 2;
/// Data of this many times the capacity is evicted however it lies, so its rows are not counted.
constexpr double capacitiesThatAlwaysEvict = 2;

/// Whether two boxes are alike and close, or one is at the edge of the other.
bool lieTogether(const Box& a, const Box& b, std::size_t rank) {
  const Box hull = a.hullWith(b);
  bool alike = true;
  bool besideA = true;
  bool besideB = true;
  for (std::size_t d = 0; d < rank; ++d) {
    const double step = d + 1 == rank ? stepBytesInRow : 1;
    alike = alike && hull.extent(d) <= (alikeHullFactor * std::min(a.extent(d), b.extent(d))) +
                                           (alikeSlackSteps * step);
    besideA = besideA && hull.extent(d) <= (edgeHullFactor * a.extent(d)) + (edgeSlackSteps * step);
    besideB = besideB && hull.extent(d) <= (edgeHullFactor * b.extent(d)) + (edgeSlackSteps * step);
  }
  return alike || besideA || besideB;
}

/// Repeats a footprint `count` times at a stride. The copies bunch into q runs whenever q strides
/// come near a whole number of periods, and Euclid's algorithm finds the q for which they come
/// nearest.
void repeat(SetFootprint& footprint, double count, double stride) {
  const double period = footprint.period;
  const double width = footprint.width;
  double covered = period;
  double runs = 1;
  double previousRuns = 0;
  double drift = std::fmod(stride, period);
  double previousDrift = period;
  footprint.width = period;
  while (runs <= count) {
    const double runWidth = width + (drift * ((count / runs) - 1));
    if (runs * runWidth < covered) {
      covered = runs * runWidth;
      footprint.width = runWidth;
      footprint.period = period / runs;
    }
    if (drift < 0.5 || runs * width >= covered) break;
    const double quotient = std::floor(previousDrift / drift);
    previousRuns = std::exchange(runs, (quotient * runs) + previousRuns);
    previousDrift = std::exchange(drift, previousDrift - (quotient * drift));
  }
}

/// The bytes by whose multiples two footprints move against each other, on the sets that they lie
/// in.
double relativeStep(const SetFootprint& a, const SetFootprint& b) {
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

/// With power-of-two strides, footprints that do not move alike may still meet always or never.
double sharedSetsOutOfStep(const SetFootprint& own, const SetFootprint& other) {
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
double sharedSets(const SetFootprint& own, const SetFootprint& other) {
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
class SetOccupancy {
public:
  explicit SetOccupancy(std::size_t ways) : ways_(ways) { chances_[0] = 1; }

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
void findCrowding(SetFootprint& footprint, const CacheLevel& cache) {
  const auto way = static_cast<std::uint64_t>(cache.sets() * cache.lineBytes);
  const double rows = std::max(
      1.0, std::round(footprint.lines * static_cast<double>(cache.lineBytes) / footprint.rowBytes));
  const auto stride =
      static_cast<std::uint64_t>(std::fmod(footprint.rowStride, static_cast<double>(way)));
  const auto rowBytes = static_cast<std::uint64_t>(std::ceil(footprint.rowBytes));
  footprint.crowding.assign(static_cast<std::size_t>(cache.ways) + 2, 0);
  for (int sample = 0; sample < crowdingSamples; ++sample) {
    const auto row =
        static_cast<std::uint64_t>(rows * std::fmod((sample + 0.5) * goldenRatioStep, 1.0));
    const auto inRow =
        static_cast<std::uint64_t>(footprint.rowBytes * (sample + 0.5) / crowdingSamples);
    const std::uint64_t place = (((row * stride) + inRow) % way) + way;
    const auto rowsUpTo = [&](std::uint64_t byte) {
      return sumOfQuotients(static_cast<std::uint64_t>(rows), way - stride, byte, way);
    };
    const std::uint64_t count = rowsUpTo(place) - rowsUpTo(place - rowBytes);
    footprint.crowding[std::clamp<std::size_t>(count, 1, footprint.crowding.size() - 1)] +=
        1.0 / crowdingSamples;
  }
}

double linesPerSet(const SetFootprint& footprint, const CacheLevel& cache) {
  return footprint.lines * footprint.period / (footprint.width * static_cast<double>(cache.sets()));
}

void addOwn(SetOccupancy& occupancy, const SetFootprint& own, const CacheLevel& cache) {
  // A line does not compete with itself, and is more likely to be in one of the fuller sets.
  if (!own.crowding.empty()) return occupancy.add(std::span(own.crowding).subspan(1));
  const double mean = linesPerSet(own, cache);
  const double fewer = std::floor(mean);
  occupancy.add(1, std::max(0.0, fewer - 1 + ((mean - fewer) * (fewer + 1) / mean)));
}

void addOther(SetOccupancy& occupancy, const SetFootprint& own, const SetFootprint& other,
              const CacheLevel& cache) {
  const double shared = sharedSets(own, other);
  if (other.crowding.empty() || other.crowding.back() > 0 || shared != other.width / other.period)
    return occupancy.add(shared, linesPerSet(other, cache));
  std::array<double, mostWays + 2> chances{};
  double occupied = 0;
  for (std::size_t count = 1; count < other.crowding.size(); ++count) {
    chances[count] = other.crowding[count] * other.lines /
                     (static_cast<double>(cache.sets()) * static_cast<double>(count));
    occupied += chances[count];
  }
  for (double& chance : chances) chance /= std::max(occupied, 1.0);
  occupancy.add(std::span(chances).first(other.crowding.size()));
}

double evictionChanceOf(const SetFootprint& own, std::span<const SetFootprint> footprints,
                        const CacheLevel& cache) {
  SetOccupancy occupancy(static_cast<std::size_t>(cache.ways));
  addOwn(occupancy, own, cache);
  for (const SetFootprint& other : footprints)
    if (&other != &own) addOther(occupancy, own, other, cache);
  return occupancy.chanceOfFullSet();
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

SetFootprint placeInSets(const Box& box, const ArrayLayout& layout, const LineGrid& grid,
                         const CacheLevel& cache) {
  const auto wayBytes = static_cast<double>(cache.sets() * cache.lineBytes);
  SetFootprint footprint{.start = layout.base,
                         .width = std::min(rowBytesOf(box, layout, grid), wayBytes),
                         .period = wayBytes,
                         .pace = layout.baseKnown ? box.pace : 0,
                         .motion = layout.baseKnown ? box.motion : nullptr};
  bool inOnePiece = true;
  for (std::size_t d = layout.rank(); d-- > 0;) {
    footprint.start += box.begin[d] * layout.strides[d];
    if (d + 1 == layout.rank() || box.extent(d) <= 1) continue;
    const double stride = std::abs(layout.strides[d] + (d == box.shearAlong ? box.shear : 0));
    const bool firstGaps = inOnePiece && footprint.width < std::min(stride, wayBytes);
    inOnePiece = inOnePiece && footprint.width >= stride;
    footprint.rowBytes =
        firstGaps && box.extent(d) > static_cast<double>(cache.ways) ? footprint.width : 0;
    footprint.rowStride = stride;
    if (footprint.width < footprint.period) repeat(footprint, box.extent(d), stride);
  }
  return footprint;
}

SetFootprint foreignData(double bytes, const CacheLevel& cache) {
  const auto wayBytes = static_cast<double>(cache.sets() * cache.lineBytes);
  return {.array = std::numeric_limits<std::size_t>::max(),
          .lines = bytes / static_cast<double>(cache.lineBytes),
          .width = wayBytes,
          .period = wayBytes};
}

double competingLines(std::span<const SetFootprint> footprints, std::size_t array,
                      const CacheLevel& cache) {
  double lines = 0;
  double competing = 0;
  for (const SetFootprint& own : footprints) {
    if (own.array != array) continue;
    lines += own.lines;
    for (const SetFootprint& other : footprints)
      competing +=
          own.lines * (&other == &own ? std::max(0.0, linesPerSet(own, cache) - 1)
                                      : sharedSets(own, other) * linesPerSet(other, cache));
  }
  return lines > 0 ? competing / lines : 0;
}

double evictionChance(std::span<SetFootprint> footprints, std::size_t array,
                      const CacheLevel& cache) {
  double allLines = 0;
  double fullestSet = 0;
  for (const SetFootprint& footprint : footprints) {
    allLines += footprint.lines;
    fullestSet +=
        std::ceil(linesPerSet(footprint, cache) * (footprint.rowBytes > 0 ? mostPileUp : 1));
  }
  const auto capacity = static_cast<double>(cache.lines());
  if (static_cast<std::size_t>(cache.ways) > mostWays) return allLines > capacity ? 1 : 0;
  if (fullestSet <= static_cast<double>(cache.ways)) return 0;
  for (SetFootprint& footprint : footprints)
    if (footprint.rowBytes > 0 && footprint.crowding.empty() &&
        allLines < capacitiesThatAlwaysEvict * capacity)
      findCrowding(footprint, cache);

  double lines = 0;
  double evicted = 0;
  for (const SetFootprint& footprint : footprints) {
    if (footprint.array != array) continue;
    lines += footprint.lines;
    evicted += footprint.lines * evictionChanceOf(footprint, footprints, cache);
  }
  return lines > 0 ? evicted / lines : 0;
}

} // namespace loopswap::model
