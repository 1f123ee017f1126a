#include "passes/transform/loop_editing.h"
#include "passes/transform/primitives.h"

namespace loopswap {

Tree distribute(const Tree& tree, const std::string& loop, std::size_t cut) {
  NameSupply names(tree);
  bool divided = false;
  Tree result = rewriteLoop(tree, loop, [&](const Loop& whole, const Constraints&) {
    const Body& children = whole.body;
    const auto cutsBefore = [&](std::size_t index) {
      if (cut != 0) return index == cut;
      return !isStraightLine(*children[index - 1]) || !isStraightLine(*children[index]);
    };
    Body loops;
    Loop part = whole;
    part.body.clear();
    for (std::size_t index = 0; index < children.size(); ++index) {
      part.body.push_back(children[index]);
      if (index + 1 < children.size() && !cutsBefore(index + 1)) continue;
      const std::string name = loops.empty() ? loop : names.freshPartOf(loop);
      loops.push_back(makeNode(reindexed(part, name, Affine::of(name))));
      part.body.clear();
    }
    divided |= loops.size() > 1;
    return loops;
  });
  if (!divided) refuse("loop " + loop + " has nothing to cut there");
  return result;
}

} // namespace loopswap
