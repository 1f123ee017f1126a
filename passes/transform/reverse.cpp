#include "passes/transform/loop_editing.h"
#include "passes/transform/primitives.h"

namespace loopswap {

Tree reverse(const Tree& tree, const std::string& loop) {
  return rewriteLoop(tree, loop, [&](const Loop& old, const Constraints&) {
    return Body{makeNode(reindexed(old, loop, -Affine::of(loop)))};
  });
}

} // namespace loopswap
