#include "passes/transform/loop_editing.h"
#include "passes/transform/primitives.h"
#include "passes/transform/strip.h"
#include "passes/transform/while_loops.h"
#include <algorithm>

namespace loopswap {
namespace {

/// Cuts inner loops where their bounds start to depend on the point, so that the rectangular part
/// of a triangular tile can be packed on its own.
Body cutAtCorners(const Body& body, const Strips& strips, const Constraints& context) {
  Body result;
  for (const NodePtr& node : body) {
    const Loop* loop = node->loop();
    if (loop == nullptr || loop->kind != LoopKind::Sequential) {
      result.push_back(node);
      continue;
    }
    const RangePieces pieces = cutRange(*loop, atEveryPoint(loop->bounds, strips), context);
    for (const Constraints& bounds : pieces.before)
      result.push_back(loopLike(*loop, bounds, loop->body));
    result.push_back(loopLike(*loop, pieces.middle, loop->body));
    for (const Constraints& bounds : pieces.after)
      result.push_back(loopLike(*loop, bounds, loop->body));
  }
  return result;
}

} // namespace

Tree tile(const Tree& tree, const std::string& loop, std::int64_t size, const Names& past) {
  requireInside(tree, loop, past);
  if (auto strips = stripMineWhile(tree, loop, size, LoopKind::Sequential)) return *strips;
  const std::string stripCounter = NameSupply(tree).freshTileLoop(loop);
  const auto isPassed = [&](const Loop& inner) {
    return std::ranges::find(past, inner.counter) != past.end();
  };
  return rewriteLoop(tree, loop, [&](const Loop& whole, const Constraints& context) {
    const Strips strips = stripMine(whole, size, stripCounter, loop);
    const Constraints inside = joined(joined(context, strips.strips.bounds), strips.points.bounds);
    const auto underPoints = [&](const Body& body) {
      const bool entered = !past.empty() && std::ranges::none_of(past, [&](const auto& counter) {
        return containsLoop(body, counter);
      });
      return Body{loopLike(strips.points, strips.points.bounds,
                           entered ? cutAtCorners(body, strips, inside) : body)};
    };
    Body body = past.empty() ? underPoints(strips.points.body)
                             : sinkStrip(strips, {isPassed, underPoints, underPoints}, inside);
    return Body{loopLike(strips.strips, strips.strips.bounds, std::move(body))};
  });
}

} // namespace loopswap
