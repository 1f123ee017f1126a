#pragma once

#include "passes/model/address_program.h"
#include "passes/model/lru_cache.h"

namespace loopswap::model {

/// Runs an address program through the caches, call after call, and can stop and go on anywhere.
class Replay {
public:
  /// By level, the TLB last.
  struct Tally {
    double accesses = 0;
    std::vector<std::uint64_t> misses;
    std::vector<std::uint64_t> coldMisses; ///< Part of `misses`.
  };

  Replay(const AddressProgram& program, const CacheGeometry& caches);

  /// Goes to a block, with the counters around it as near to `point` as their loops allow.
  void seek(std::size_t block, Point point);
  /// Runs about so many accesses, or to the end of the call; says whether it got there.
  bool run(double accesses);

  /// By block, since they were last taken.
  std::vector<Tally> takeTallies();
  std::vector<LruCache>& caches() { return caches_; }

private:
  struct Lane {
    std::uint64_t address = 0;
    std::uint64_t step = 0;
    std::uint64_t lastByte = 0;
  };

  bool runSteps(const std::vector<Step>& steps, std::size_t depth);
  bool runLoop(const Step& loop, std::size_t depth);
  /// `iterations` times, as the counter at `depth` counts up.
  void runBlock(std::size_t block, std::size_t depth, std::uint64_t iterations);
  void miss(std::uint64_t address, LruCache::Outcome outcome, Tally& tally);

  const AddressProgram& program_;
  std::vector<LruCache> caches_;
  std::vector<Tally> tallies_;
  std::vector<Lane> lanes_;
  Point point_;
  /// While set, steps before this block are skipped and loops start from `point_`.
  std::optional<std::size_t> resumeAt_;
  double accessesLeft_ = 0;
};

} // namespace loopswap::model
