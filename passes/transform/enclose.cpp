#include "passes/transform/loop_editing.h"
#include "passes/transform/primitives.h"

namespace loopswap {

Tree enclose(const Tree& tree, const std::string& loop) {
  return rewriteAround(tree, loop, [&](const Body& body, std::size_t index, const Constraints&) {
    const auto self = body.begin() + static_cast<std::ptrdiff_t>(index);
    const Loop& inner = *(*self)->loop();
    const Body before(body.begin(), self);
    const Body after(self + 1, body.end());
    const std::optional<Affine> first = soleBound(inner, 1);
    const std::optional<Affine> last = soleBound(inner, -1);
    if (!first || !last || !(*last - *first).isConstant() || (*last - *first).constant() < 0)
      refuse("the trip count of " + loop + " is not a positive constant", inner.line);
    if (containsLoop(before, loop) || containsLoop(after, loop))
      refuse("loop " + loop + " is in several pieces", inner.line);
    const Affine counter = Affine::of(loop);
    Body enclosed{makeNode(Guarded{{*first - counter}, before})};
    append(enclosed, inner.body);
    enclosed.push_back(makeNode(Guarded{{counter - *last}, after}));
    return Body{withBody(*self, std::move(enclosed))};
  });
}

} // namespace loopswap
