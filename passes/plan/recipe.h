// A schedule for one nest, as a few knobs that the search can turn.
#pragma once

#include "passes/plan/nests.h"
#include "passes/transform/schedule.h"

namespace loopswap {

/// In iterations of the innermost loop.
inline constexpr std::int64_t prefetchDistance = 8;

enum class Packing : std::uint8_t {
  None,
  Panels, ///< One strip of the vector loop at a time.
  Whole,  ///< Once, ahead of the nest.
  Blocks, ///< Once for each block.
};

struct Recipe {
  /// Commands that make the rest legal.
  Schedule enablers;
  /// The nest's loops in their new order; empty to keep it.
  Names order;
  /// Strips of these sizes, all moved outside `blockAnchor`.
  std::vector<std::pair<std::string, std::int64_t>> blocks;
  std::string blockAnchor;
  std::string jamLoop;
  std::int64_t jam = 1;
  /// This many iterations of `jamLoop` go inside the vector loop, to reuse its panel; or 0.
  std::int64_t panelRows = 0;
  std::string vectorLoop;
  VectorShape shape;
  /// Lanes enter this nest's loops only, and not the ones beside them.
  bool ownLoopsOnly = false;
  std::vector<std::pair<std::string, std::int64_t>> unrolls;
  Packing packing = Packing::None;
  /// The operands that the jammed rows broadcast are packed too.
  bool packsRows = false;
  /// The triangular edge of a panel keeps its rows outermost, and is packed further out.
  bool packsEdges = true;
  /// The first iterations of the innermost loop are peeled, so that its vectors are aligned.
  bool aligns = false;
  std::string parallelLoop;
  std::int64_t grain = 1;
  /// Arrays that the innermost loop asks for some iterations ahead.
  Names prefetched;
  bool streams = false;

  [[nodiscard]] Names orderIn(const Nest& nest) const {
    return order.empty() ? nest.counters() : order;
  }
};

/// The commands of several nests' recipes in a working order. Empty if two of them want different
/// things of a loop they share.
std::optional<Schedule> combine(const std::vector<std::pair<const Nest*, const Recipe*>>& recipes);

Command makeCommand(std::string name, const std::string& first, std::vector<Affine> rest = {});

} // namespace loopswap
