// The decisions for one nest. The search works on these rather than on commands, because one
// decision, such as the rows of a register tile, shows in several commands that must agree.
#pragma once

#include "passes/plan/space/nests.h"
#include "passes/transform/name_supply.h"
#include "passes/transform/schedule.h"

namespace loopswap {

/// In iterations of the innermost loop.
inline constexpr std::int64_t prefetchDistance = 8;

/// How often the operands that fill the lanes are copied to contiguous memory.
enum class Packing : std::uint8_t {
  None,
  Panels, ///< For each strip of the vector loop.
  Whole,  ///< Once, ahead of the nest.
  Blocks, ///< For each block.
};

/// A loop that is tiled for the caches.
struct CacheBlock {
  std::string loop;
  std::int64_t size = 0;
};

struct ParallelLoop {
  std::string counter; ///< Empty if the nest runs on one thread.
  /// Threads share out the loop's blocks or panels, and not its iterations.
  bool overTiles = false;
  auto operator<=>(const ParallelLoop&) const = default;
};

struct NestConfig {
  /// Commands that make the rest legal.
  Schedule enablers;
  /// The nest's loops in their new order; empty to keep it.
  Names order;
  /// The loops over these blocks are all moved outside `blockAnchor`.
  std::vector<CacheBlock> blocks;
  std::string blockAnchor;
  std::string jamLoop;
  std::int64_t jam = 1;
  /// This many iterations of `jamLoop` go inside the vector loop, to reuse its panel; or 0.
  std::int64_t panelRows = 0;
  std::string vectorLoop;
  VectorShape shape;
  /// Lanes enter this nest's loops only, and not the ones beside them.
  bool ownLoopsOnly = false;
  Packing packing = Packing::None;
  /// The operands that the jammed rows broadcast are packed too.
  bool packsRows = false;
  /// The triangular edge of a panel keeps its rows outermost, and is packed further out.
  bool packsEdges = true;
  /// The first iterations of the innermost loop are peeled, so that its vectors are aligned.
  bool aligns = false;
  ParallelLoop parallel;
  std::int64_t grain = 1;
  /// Arrays that the innermost loop asks for some iterations ahead.
  Names prefetched;
  bool streams = false;
  /// Commands that no other decision depends on, such as unrolling. They follow vectorization. A
  /// knob that only adds a command puts it here, and needs no field of its own.
  Schedule appended;
  /// It was chosen to be quick to compile, and is no start once the others are known.
  bool onlyForDraft = false;

  [[nodiscard]] Names orderIn(const Nest& nest) const {
    return order.empty() ? nest.counters() : order;
  }
  /// The iterations of the vector loop that run at once.
  [[nodiscard]] std::int64_t lanes() const { return shape.width * shape.vectors; }
  /// How often jamming and vectors side by side repeat the body.
  [[nodiscard]] std::int64_t copies() const { return jam * shape.vectors; }
  [[nodiscard]] bool isBlocked(const std::string& loop) const;
  [[nodiscard]] bool isUnrolled(const std::string& loop) const;

  /// The loop order, and the jammed, vector and parallel loops. Configurations that agree in these
  /// are taken to be legal alike, whatever their sizes.
  using Moves = std::tuple<Names, std::string, std::string, ParallelLoop>;
  [[nodiscard]] Moves movesIn(const Nest& nest) const;
  /// Copies the decisions in which nests must agree if they share a jammed or vector loop.
  void takeLanesOf(const NestConfig& other);
};

struct ConfiguredNest {
  const Nest& nest;
  const NestConfig& config;
};

/// The commands for several nests of a tree, in a working order. `names` are the tree's. Empty if
/// two nests want different things of a loop that they share.
std::optional<Schedule> commandsFor(const std::vector<ConfiguredNest>& nests, NameSupply names);

} // namespace loopswap
