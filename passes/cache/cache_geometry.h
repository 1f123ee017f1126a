// passes/cache tells how many cache and TLB misses one call of a loop tree makes, in two
// independent ways. analytic/ predicts them from the subscripts, quickly enough to price every
// candidate. simulator/ counts them by running the addresses through model caches, and stands in
// for hardware counters where there are none. The cost of a miss in time is left to passes/cost.
//
// This folder holds what the two share: the geometry of the data caches that one thread sees (this
// header), the values that counters take (counter_scope.h, domain.h, count_instances.h), and the
// data that decides addresses (index_data.h). rank_loops.h and llvm_loop_costs.h give the classic
// loop costs, which only `explain` uses.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace loopswap {

struct CacheLevel {
  std::string name; ///< "L1", "L2", "L3" or "TLB".
  std::int64_t bytes = 0;
  std::int64_t lineBytes = 64; ///< A power of two.
  std::int64_t ways = 8;

  [[nodiscard]] std::int64_t lines() const { return bytes / lineBytes; }
  [[nodiscard]] std::int64_t sets() const { return lines() / ways; }
  bool operator==(const CacheLevel&) const = default;
};

struct CacheGeometry {
  /// The number of cores that are taken to share the last level, as on one die of Zen 3.
  static constexpr std::int64_t coresPerLastLevel = 8;

  /// Nearest first; never empty.
  std::vector<CacheLevel> levels;
  /// The last level of the data TLB, as a cache whose lines are pages and whose size is its reach.
  CacheLevel tlb;

  /// The second level, or the first if it is the only one.
  [[nodiscard]] const CacheLevel& second() const { return levels[levels.size() > 1 ? 1 : 0]; }
  /// What one core can count on of the last level, which others share.
  [[nodiscard]] std::int64_t shareOfLastBytes() const {
    return levels.back().bytes / coresPerLastLevel;
  }
  bool operator==(const CacheGeometry&) const = default;
};

/// This machine's, found once. Common values stand in for what the system does not tell.
CacheGeometry hostCaches();

/// Reads "L1=32K/8/64,L2=1M/16,TLB=6M/12/4K": for each level its size, and optionally its ways and
/// line size. Levels that are not named are the host's; "L3=0" removes one. Throws BadInput.
CacheGeometry parseCaches(std::string_view text);

/// The text that `parseCaches` reads back on any machine.
std::string printCaches(const CacheGeometry& caches);

} // namespace loopswap
