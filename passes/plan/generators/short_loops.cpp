#include "passes/plan/generators/short_loops.h"

#include "passes/analysis/inequalities.h"
#include "passes/transform/variables.h"
#include "passes/tree/walk.h"

#include <algorithm>

namespace loopswap {
namespace {

/// Statements after unrolling: of one loop, and those that all the loops together add.
constexpr std::int64_t mostOfOneLoop = 128;
constexpr std::int64_t mostAdded = 1000;

/// How many statements a node is if all its loops are unrolled. Empty if one of them is not short,
/// or has bounds that depend on anything but the loops of `unrolled`.
std::optional<std::int64_t> unrolledSize(const Node& node, const Cursor& unrolled) {
  const Loop* loop = node.loop();
  if (loop == nullptr && node.guarded() == nullptr) return 1;
  const Cursor inside = loop != nullptr ? unrolled.inside(*loop) : unrolled;
  std::int64_t trips = 1;
  if (loop != nullptr) {
    const auto isKnown = [&](Affine bound) {
      for (const Loop* each : inside.loops) bound = bound.without(each->counter);
      return bound.isConstant();
    };
    const Range range = rangeOf(Affine::of(loop->counter), inside.domain);
    if (loop->kind != LoopKind::Sequential || !std::ranges::all_of(loop->bounds, isKnown) ||
        !range.min || !range.max)
      return std::nullopt;
    trips = Span{*range.min, *range.max}.count();
    if (trips > longestShortLoop) return std::nullopt;
  }
  std::int64_t size = 0;
  for (const NodePtr& child : bodyOf(node)) {
    const std::optional<std::int64_t> part = unrolledSize(*child, inside);
    if (!part) return std::nullopt;
    size += trips * *part;
  }
  return size <= mostOfOneLoop ? std::optional(size) : std::nullopt;
}

/// Adds the flags in the body to `flags`, and says whether it has no loops but those and short
/// ones.
bool findFlags(const Body& body, const Tree& tree, Names& flags) {
  bool allShort = true;
  for (const NodePtr& node : body) {
    if (unrolledSize(*node, {})) continue;
    const Loop* loop = node->loop();
    const bool holdsOnlyShort = findFlags(bodyOf(*node), tree, flags);
    const bool converts = holdsOnlyShort && loop != nullptr && isFlag(*loop, tree);
    if (converts) flags.push_back(loop->counter);
    allShort &= holdsOnlyShort && (loop == nullptr || converts);
  }
  return allShort;
}

class ShortLoopFinder {
public:
  Names find(const Tree& tree) && {
    visit(tree.body, false);
    return added_ <= mostAdded ? std::move(loops_) : Names{};
  }

private:
  void visit(const Body& body, bool inLoop) {
    for (const NodePtr& node : body) {
      const bool isLoop = node->loop() != nullptr;
      if (const auto size = isLoop && inLoop ? unrolledSize(*node, {}) : std::nullopt)
        take(node, *size);
      else
        visit(bodyOf(*node), inLoop || isLoop);
    }
  }

  void take(const NodePtr& nest, std::int64_t size) {
    added_ += size;
    forEachNode({nest}, [&](const NodePtr& node) {
      if (node->statement() != nullptr) --added_;
      if (node->loop() != nullptr) loops_.push_back(node->loop()->counter);
    });
  }

  Names loops_;
  std::int64_t added_ = 0;
};

} // namespace

Names shortLoopsOf(const Tree& tree) { return ShortLoopFinder().find(tree); }

Names flagsAroundShortLoopsOf(const Tree& tree) {
  Names flags;
  findFlags(tree.body, tree, flags);
  return flags;
}

} // namespace loopswap
