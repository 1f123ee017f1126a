#include "passes/transform/loop_editing.h"
#include "passes/transform/primitives.h"
#include <algorithm>

namespace loopswap {

Tree lift(const Tree& tree, const std::string& loop) {
  bool moved = false;
  Tree result = rewriteAround(tree, loop, [&](Body body, std::size_t index, const Constraints&) {
    const auto self = body.begin() + static_cast<std::ptrdiff_t>(index);
    std::rotate(body.begin(), self, self + 1);
    moved |= index > 0;
    return body;
  });
  if (!moved) refuse("nothing stands before loop " + loop);
  return result;
}

} // namespace loopswap
