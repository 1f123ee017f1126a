#include "passes/transform/loop_editing.h"
#include "passes/transform/primitives.h"

namespace loopswap {
namespace {

/// Those of a loop's bounds that hold throughout another's range.
Constraints boundsCovering(const Loop& loop, const Loop& other, const Constraints& context) {
  Constraints covering = loop.bounds;
  const Constraints inOther = joined(context, other.bounds);
  std::erase_if(covering, [&](const Affine& bound) { return !provablyImplies(inOther, bound); });
  return covering;
}

} // namespace

Tree fuse(const Tree& tree, const std::string& first, const std::string& second) {
  return rewriteAround(tree, first, [&](Body body, std::size_t index, const Constraints& context) {
    const Loop& a = *body[index]->loop();
    const Loop* next = index + 1 < body.size() ? body[index + 1]->loop() : nullptr;
    if (next == nullptr || next->counter != second || next->kind != LoopKind::Sequential ||
        containsLoop(next->body, first))
      refuse("no plain loop " + second + " directly follows " + first, a.line);
    const Loop b = reindexed(*next, first, Affine::of(first));
    Loop fused = a;
    fused.bounds = joined(boundsCovering(a, b, context), boundsCovering(b, a, context));
    fused.body = {makeNode(Guarded{a.bounds, a.body}), makeNode(Guarded{b.bounds, b.body})};
    if (!hasBothEnds(fused))
      refuse("the ranges of " + first + " and " + second + " have no common bounds", a.line);
    body[index] = makeNode(std::move(fused));
    body.erase(body.begin() + static_cast<std::ptrdiff_t>(index) + 1);
    return body;
  });
}

} // namespace loopswap
