#include "passes/transform/loop_editing.h"
#include "passes/transform/primitives.h"

#include <utility>

namespace loopswap {
namespace {

/// `parent { child { body } }` becomes `child { parent { body } }` over the same points.
NodePtr swapped(const NodePtr& parent, const Loop& child) {
  const Loop* loop = parent->loop();
  if (loop == nullptr) return loopLike(child, child.bounds, {withBody(parent, child.body)});
  if (loop->kind != LoopKind::Sequential || child.kind != LoopKind::Sequential)
    refuse("loops " + loop->counter + " and " + child.counter + " are not both plain counted loops",
           child.line);
  const Constraints both = joined(loop->bounds, child.bounds);
  Constraints outer = projectOut(both, {loop->counter}).constraints;
  if (provablyEmpty(outer)) return makeNode(Guarded{{Affine(-1)}, {}});
  std::erase_if(outer, [&](const Affine& bound) { return !bound.uses(child.counter); });
  return loopLike(child, outer, {loopLike(*loop, both, child.body)});
}

/// The node as a sequence in which every piece of `inner` is outermost.
Body hoistWithin(const NodePtr& node, const std::string& inner) {
  if (!containsLoop(bodyOf(*node), inner)) return {node};
  Body result;
  Body staying;
  const auto closeRun = [&] {
    if (!staying.empty()) result.push_back(withBody(node, std::exchange(staying, {})));
  };
  for (const NodePtr& original : bodyOf(*node))
    for (const NodePtr& child : hoistWithin(original, inner)) {
      if (child->loop() == nullptr || child->loop()->counter != inner) {
        staying.push_back(child);
        continue;
      }
      closeRun();
      result.push_back(swapped(node, *child->loop()));
    }
  closeRun();
  return result;
}

} // namespace

Tree interchange(const Tree& tree, const std::string& outer, const std::string& inner) {
  bool found = false;
  Tree result = rewriteLoop(tree, outer, [&](const Loop& loop, const Constraints&) {
    found |= containsLoop(loop.body, inner);
    return hoistWithin(makeNode(loop), inner);
  });
  if (!found) refuse("there is no loop " + inner + " inside " + outer);
  return result;
}

} // namespace loopswap
