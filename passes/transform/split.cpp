#include "passes/transform/loop_editing.h"
#include "passes/transform/primitives.h"

namespace loopswap {

Tree split(const Tree& tree, const std::string& loop, const Affine& first) {
  requireDefinedAround(tree, loop, first);
  const Affine later = Affine::of(loop) - first;
  return rewriteLoop(tree, loop, [&](const Loop& whole, const Constraints&) {
    return Body{loopLike(whole, joined(whole.bounds, {negated(later)}), whole.body),
                loopLike(whole, joined(whole.bounds, {later}), whole.body)};
  });
}

} // namespace loopswap
