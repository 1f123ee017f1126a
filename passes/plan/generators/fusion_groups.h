// Which loops that stand side by side should run together.
//
// The loops of one body are taken in order, and each joins the group before it if a small lag keeps
// all its dependences on that group. Lags are read off the subscripts, so the legality check is
// asked only once for each group.
#pragma once

#include "passes/analysis/references.h"
#include "passes/plan/generators/stages.h"
#include "passes/transform/fuse.h"

namespace loopswap::fusion {

/// Short enough for the processor to compute one strip while it sums the one before.
inline constexpr std::int64_t summedStrip = 16;
/// A shorter sum overlaps with the loops beside it as it is.
inline constexpr double longestOverlappingSum = 64;

/// The operations that the body executes in one call.
double workOf(const Body& body, const Cursor& around, const Valuation& parameters);

/// The place in its body of the first statement that writes one cell in every iteration.
std::size_t firstAccumulationOf(const Loop& loop);

/// One node of a body. The counters around the body act as parameters.
struct Sibling {
  Sibling(const NodePtr& node, const Cursor& around, const Tree& tree);

  Body body;
  ArrayUses uses;
  References references;
  const Loop* loop; ///< Null unless it is a plain loop.
  double trips = 0;
  double work = 0;       ///< In one call.
  double operations = 0; ///< In one iteration.
  std::size_t depth = 0;
};

/// A loop of a group. Its iteration `i` runs in iteration `i + lag` of the fused loop.
struct Member {
  const Sibling* sibling = nullptr;
  /// If not, as for a loop along a border, all of it runs in iteration `lag`.
  bool advances = true;
  /// Empty for a loop that does not advance, while nothing holds it in place.
  std::optional<std::int64_t> lag;
  /// For each earlier member, how much more the lag must be than that one's, if they conflict.
  std::vector<std::optional<std::int64_t>> distances;

  [[nodiscard]] const Loop& loop() const { return *sibling->loop; }
  [[nodiscard]] Affine position() const { return advances ? Affine::of(loop().counter) : Affine(); }
};

using Group = std::vector<Member>;

/// The members point to the siblings, which are the nodes of one body at `around`.
std::vector<Group> groupSweeps(std::span<const Sibling> siblings, const Cursor& around,
                               const StageInput& input);
std::vector<Group> groupInnermostLoops(std::span<const Sibling> siblings, const Cursor& around,
                                       const StageInput& input);

} // namespace loopswap::fusion
