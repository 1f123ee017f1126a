// What the plugin remembers of a module's regions while LLVM optimizes it.
#pragma once

#include "passes/embed/find_nests.h"
#include "passes/embed/markers.h"

namespace loopswap::embed {

struct EmbeddedRegion {
  /// Where the nest is. It has a reason once the dispatch of some copy of it was withdrawn.
  SkippedLoop loop;
  unsigned loopDepth = 0;
  unsigned instructionCount = 0;
  unsigned frameWords = 0;
  /// The number of the nearest region around it.
  std::optional<unsigned> outer;
  bool inNamedKernel = false;
  bool requested = false; ///< See `isRequested`.
  /// The variants fuse each fmuladd.
  bool fuses = false;
  /// The optimized module has a dispatch for it.
  bool dispatched = false;

  /// False for a region whose function was merely unused.
  [[nodiscard]] bool withdrawn() const { return !dispatched && !loop.reason.empty(); }
};

struct RegionTable {
  /// By the number that the region's markers and fences are tagged with.
  std::vector<EmbeddedRegion> records;

  EmbeddedRegion& at(const llvm::Value& tagged) {
    return records.at(regionTagOf(tagged).value_or(records.size()));
  }

  /// The regions around one, from the nearest outward.
  llvm::SmallVector<EmbeddedRegion*, 2> around(const EmbeddedRegion& region) {
    llvm::SmallVector<EmbeddedRegion*, 2> chain;
    for (auto outer = region.outer; outer; outer = chain.back()->outer)
      chain.push_back(&records.at(*outer));
    return chain;
  }
};

} // namespace loopswap::embed
