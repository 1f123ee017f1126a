#include "passes/transform/loop_editing.h"
#include "passes/transform/primitives.h"

namespace loopswap {

Tree skew(const Tree& tree, const std::string& loop, const Affine& offset) {
  requireDefinedAround(tree, loop, offset);
  return rewriteLoop(tree, loop, [&](const Loop& old, const Constraints&) {
    return Body{makeNode(reindexed(old, loop, Affine::of(loop) - offset))};
  });
}

} // namespace loopswap
