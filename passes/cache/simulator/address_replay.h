#pragma once

#include "passes/cache/simulator/address_program.h"
#include "passes/cache/simulator/hierarchy.h"

namespace loopswap::model {

/// Runs an address program through the caches, call after call, and can stop and go on anywhere.
class AddressReplay {
public:
  AddressReplay(const AddressProgram& program, const CacheGeometry& caches);

  /// Goes to a block, with the counters around it as near to `point` as their loops allow.
  void seek(std::size_t block, Point point);
  /// Runs about so many accesses, or to the end of the call; says whether it got there.
  bool run(double accesses);

  /// By block, since they were last taken. The sources are the block's streams.
  std::vector<Tally> takeTallies();
  Hierarchy& caches() { return caches_; }

private:
  bool runSteps(const std::vector<AddressStep>& steps, std::size_t depth);
  bool runLoop(const AddressStep& loop, std::size_t depth);
  /// `iterations` times, as the counter at `depth` counts up.
  void runBlock(std::size_t block, std::size_t depth, std::uint64_t iterations);

  const AddressProgram& program_;
  Hierarchy caches_;
  std::vector<Tally> tallies_;
  std::vector<StridedAccess> strided_;
  Point point_;
  /// While set, steps before this block are skipped and loops start from `point_`.
  std::optional<std::size_t> resumeAt_;
  double accessesLeft_ = 0;
};

} // namespace loopswap::model
