// A tree as the model reads it: loops, and the memory references in them.
#pragma once

#include "passes/cache/analytic/box.h"
#include "passes/cache/analytic/predict_misses.h"
#include "passes/cache/counter_scope.h"

namespace loopswap::model {

/// A gap of at most half a cache line leaves no line untouched, so it does not start a new row.
inline constexpr double smallestHoleBytes = 32;

struct MemoryReference {
  std::size_t array = 0;
  std::size_t report = 0; ///< Its place in `FlatNest::reports`.
  Linear offset;
  double bytes = 0;
  bool written = false;
  /// The share of its misses that fall in runs long enough for a prefetcher.
  double streaming = 0;
  /// The step of the innermost loop that takes it to other pages.
  double jumpBytes = 0;
  /// `offset` in the array's layout.
  std::array<Linear, maxRank> subscripts;
  std::size_t rank = 1;
  double pace = 0;
};

/// A piece of a statement.
struct StatementSite {
  Domain domain;
  std::vector<ValueRange> hulls;
  std::vector<MemoryReference> references;
  /// By depth: its values do not just stretch each box along one dimension.
  std::vector<bool> bends;
  /// By depth: the loops inside are longest in its middle, as along a wavefront.
  std::vector<bool> peaks;
  /// By depth: the trip count when the counters outside are in their middles.
  std::vector<double> typicalCounts;
};

/// A loop, or a run of statements with their lane loops. Guards are in the sites' domains.
struct NestNode {
  std::size_t firstSite = 0;
  std::size_t endSite = 0;
  /// Of a loop.
  std::vector<NestNode> children;
  /// Of a loop, for each array: the power of two by whose multiples the boxes of one iteration
  /// differ from those of another.
  std::vector<double> alignments;
};

struct FlatNest {
  std::vector<ArrayLayout> layouts;
  std::vector<StatementSite> sites;
  /// The loop at depth 0, whose iterations 0 and 1 are two calls.
  NestNode calls;
  std::size_t depth = 0;
  /// With no misses yet.
  std::vector<ReferencePrediction> reports;
  double nonTemporalBytes = 0;
};

/// One call runs all of the nests, in order.
FlatNest flattenNests(std::span<const CalledNest> nests);

/// The values that each counter takes for now; `point` has the first of them.
struct CounterValues {
  Point point;
  std::vector<ValueRange> ranges;
  explicit CounterValues(std::size_t depth) : point(depth), ranges(depth) {}
  void set(std::size_t depth, ValueRange values) {
    point[depth] = values.first;
    ranges[depth] = values;
  }
};

/// Appends the box of each reference while the counter at `depth` runs over `values`, with the
/// outer ones as in `counters`. Returns false, and appends nothing, if the site does not run.
bool sweepSite(const StatementSite& site, std::size_t depth, ValueRange values,
               CounterValues& counters, std::vector<Box>& boxes);

/// Chooses each array's dimensions, so that boxes have few holes, and fills in the subscripts.
/// The layouts start with the strides that the tree declares.
void assignLayouts(FlatNest& nest);

} // namespace loopswap::model
