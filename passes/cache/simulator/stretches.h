// Scales the misses of sampled stretches of a call up to the whole call.
#pragma once

#include "passes/cache/simulator/address_program.h"
#include "passes/cache/simulator/hierarchy.h"

#include <map>

namespace loopswap::model {

/// By block.
using Tallies = std::vector<Tally>;

/// Adds `scale` times the misses of a block's streams to those of their arrays.
void addToArrays(const AccessBlock& block, const Tally& tally, double scale,
                 std::vector<SimulatedArray>& arrays);

/// Each stretch stands for the part of the call that is nearer to it than to another.
class Stretches {
public:
  explicit Stretches(std::span<const double> accessesByBlock) : accessesByBlock_(accessesByBlock) {}

  /// `position` is a share of the call, from 0 to 1.
  void add(double position, Tallies tallies);
  /// Stands for the blocks that no stretch has met, and for no others.
  void addForUnseenBlocks(const Tallies& tallies);

  [[nodiscard]] bool hasSeen(std::size_t block) const;
  /// Where one more stretch would tell most: between neighbours whose miss rates differ.
  [[nodiscard]] double leastCertainPosition() const;
  void extrapolate(std::span<const AccessBlock> blocks, DetailedSimulation& result) const;

private:
  using Counter = std::vector<std::uint64_t> Tally::*;

  /// Calls `visit(block, tally, weight)` for all that was sampled.
  template <typename Visit> void forEachTally(const Visit& visit) const;
  /// By block, with the weights of `forEachTally`.
  [[nodiscard]] std::vector<double> sampledAccesses() const;
  /// By block, for each access.
  [[nodiscard]] std::vector<double> ratesOf(std::size_t level, Counter counter) const;
  [[nodiscard]] double totalOf(const std::vector<double>& rates) const;
  /// For each stretch, by how much of the level's total the call would differ if it were all alike.
  [[nodiscard]] std::vector<double> deviationsOf(std::size_t level) const;
  [[nodiscard]] std::vector<double> widths() const;

  std::span<const double> accessesByBlock_;
  std::multimap<double, Tallies> byPosition_;
  std::map<std::size_t, Tally> extras_;
};

} // namespace loopswap::model
