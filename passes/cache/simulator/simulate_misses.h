// The cache simulator. It stands in for hardware counters, and shares none of the analytic model's
// reasoning about reuse, so each can check the other.
//
// A tree with affine subscripts is reduced to its addresses (address_program.h), which are run
// (address_replay.h) through set-associative LRU caches (hierarchy.h, lru_cache.h). A long call is
// not run whole: a few stretches of it are, and their misses are scaled up (stretches.h). Where
// data decides an address or a trip count, the arithmetic that leads to it is also evaluated, on a
// copy of that data (data_program.h, simulate_with_data.h).
#pragma once

#include "passes/cache/cache_geometry.h"
#include "passes/tree/tree.h"
#include "protocol/messages.h"

#include <span>

namespace loopswap {

struct SimulatedLevel {
  std::string level;
  double misses = 0;
  /// The standard error between the sampled stretches; 0 if the whole call was simulated.
  double samplingError = 0;
  /// The part of `misses` that may have been hits on data from before a sampled stretch.
  double doubtful = 0;
};

/// The accesses to one array on one source line.
struct SimulatedArray {
  std::uint32_t line = 0;
  std::string array;
  std::vector<double> misses; ///< For each cache level, and then the TLB.
};

/// Its place among `arrays`, to which it is added if it is new.
std::size_t placeAmong(std::vector<SimulatedArray>& arrays, std::uint32_t line,
                       const std::string& array);

struct DetailedSimulation {
  std::vector<SimulatedLevel> levels; ///< Each cache level, and then the TLB.
  double accesses = 0;                ///< In one call.
  double simulatedAccesses = 0;       ///< Warming up included.
  double sampledShare = 1;
  /// The share of accesses whose addresses depend on data that was not at hand. Such indirect
  /// ones walk their arrays in order, and rows behind pointers lie far apart.
  double guessedShare = 0;
  std::vector<SimulatedArray> arrays; ///< Their misses add up to those of `levels`.
};

DetailedSimulation noMissesIn(const CacheGeometry& caches, std::vector<SimulatedArray> arrays);

/// In accesses. So many take some tens of milliseconds.
inline constexpr double defaultSimulationBudget = 8e6;

/// Runs the tree's addresses through set-associative LRU caches, and gives the misses of a call
/// that follows another. `inputs` are those of a real call, and give the base addresses and
/// parameters; `indexData` are copies of what `indexDataOf` names. If two calls make more than
/// `budget` accesses, stretches of one are sampled.
DetailedSimulation simulateInDetail(const Tree& tree, const CacheGeometry& caches,
                                    std::span<const protocol::Word> inputs,
                                    double budget = defaultSimulationBudget,
                                    std::span<const protocol::DataCopy> indexData = {});

/// The same, without the levels beyond the second whose misses are mostly doubtful.
protocol::Simulation simulateMisses(const Tree& tree, const CacheGeometry& caches,
                                    std::span<const protocol::Word> inputs,
                                    std::span<const protocol::DataCopy> indexData = {});

} // namespace loopswap
