#include "passes/transform/loop_editing.h"
#include "passes/transform/primitives.h"

namespace loopswap {

Tree peel(const Tree& tree, const std::string& loop, std::int64_t count) {
  const std::string edge = NameSupply(tree).fresh(loop + ".e");
  const std::int64_t side = count > 0 ? 1 : -1;
  return rewriteLoop(tree, loop, [&](const Loop& whole, const Constraints&) {
    const std::optional<Affine> end = soleBound(whole, side);
    if (!end) refuse("loop " + loop + " has several bounds on that side", whole.line);
    const Affine staying = (Affine::of(loop) - *end - count) * side;
    Loop peeled = whole;
    peeled.bounds.push_back(negated(staying));
    const NodePtr apart = makeNode(reindexed(peeled, edge, Affine::of(edge)));
    const NodePtr rest = loopLike(whole, joined(whole.bounds, {staying}), whole.body);
    return side > 0 ? Body{apart, rest} : Body{rest, apart};
  });
}

} // namespace loopswap
