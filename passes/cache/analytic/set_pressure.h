// How the data touched between two uses of a line fills the sets of a cache.
#pragma once

#include "passes/cache/analytic/box.h"
#include "passes/cache/cache_geometry.h"

namespace loopswap::model {

/// Lines that lie together in one array, and the sets that they fall in: modulo the size of a way,
/// `width` bytes from `start` in every `period`.
struct SetFootprint {
  std::size_t array = 0;
  double lines = 0;
  double start = 0;
  double width = 0;
  double period = 0;
  /// As in `Box`, but 0 if the array's address is unknown.
  double pace = 0;
  const Linear* motion = nullptr;
  /// The counters up to this one move it, and the others are swept within it.
  std::size_t depth = 0;
  /// If it is one series of separate rows: their size and distance. Otherwise 0.
  double rowBytes = 0;
  double rowStride = 0;
  /// Worked out for such rows when it matters: by count, the chance that one of their lines is in a
  /// set with so many of them.
  std::vector<double> crowding;
};

/// The hulls of boxes that lie close together, as the rows of a stencil do.
std::vector<Box> clustersOf(std::span<const Box> boxes, std::size_t rank);

/// Where a box lies in a cache; `array`, `lines` and `depth` are left for the caller.
SetFootprint placeInSets(const Box& box, const ArrayLayout& layout, const LineGrid& grid,
                         const CacheLevel& cache);

/// So many bytes of data that lies evenly over the sets, and belongs to no array of the nest.
SetFootprint foreignData(double bytes, const CacheLevel& cache);

/// The chance that a line of `array` is evicted while the footprints, itself included, are touched.
double evictionChance(std::span<SetFootprint> footprints, std::size_t array,
                      const CacheLevel& cache);
/// The mean number of other lines in its set.
double competingLines(std::span<const SetFootprint> footprints, std::size_t array,
                      const CacheLevel& cache);

} // namespace loopswap::model
