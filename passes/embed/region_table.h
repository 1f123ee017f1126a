// What the plugin remembers of a module's regions while LLVM optimizes it.
#pragma once

#include "passes/embed/find_nests.h"
#include "passes/embed/markers.h"
#include "protocol/run_descriptor.h"

#include <llvm/ADT/SmallVectorExtras.h>

namespace loopswap::embed {

/// Why a copy of a nest loses its dispatch, as in SkippedLoop.
struct Objection {
  const char* reason = nullptr;
  unsigned line = 0;
};

struct EmbeddedRegion {
  /// Where the nest is. It has a reason once the dispatch of some copy of it was withdrawn.
  SkippedLoop loop;
  unsigned loopDepth = 0;
  unsigned instructionCount = 0;
  unsigned frameWords = 0;
  /// The number of the nearest region around it.
  std::optional<unsigned> outer;
  bool isRun = false;
  protocol::RunLines runLines;
  bool inNamedKernel = false;
  bool requested = false; ///< See `isRequested`.
  /// The variants fuse each fmuladd.
  bool fuses = false;
  /// One that was found in a helper, and so holds for every copy of the nest.
  std::optional<Objection> helperObjection;
  /// The optimized module has a dispatch for it.
  bool dispatched = false;

  /// False for a region whose function was merely unused.
  [[nodiscard]] bool withdrawn() const { return !dispatched && !loop.reason.empty(); }
};

struct RegionTable {
  /// By the number that the region's markers and fences are tagged with.
  std::vector<EmbeddedRegion> records;
  /// For each helper, the numbers of the regions that call it. The tags of the helpers' fences go
  /// on from those of the regions.
  std::vector<llvm::SmallVector<unsigned, 2>> helperCallers;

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

  /// The regions whose variants repeat the operation behind a fence.
  llvm::SmallVector<EmbeddedRegion*, 2> relyingOn(const llvm::Value& fence) {
    const std::size_t tag = regionTagOf(fence).value_or(0);
    if (tag >= records.size())
      return llvm::map_to_vector<2>(helperCallers.at(tag - records.size()),
                                    [&](unsigned caller) { return &records.at(caller); });
    llvm::SmallVector<EmbeddedRegion*, 2> regions = {&records[tag]};
    llvm::append_range(regions, around(records[tag]));
    return regions;
  }
};

} // namespace loopswap::embed
