#include "passes/transform/simplify.h"

#include "passes/transform/loop_editing.h"

namespace loopswap {
namespace {

const Guarded* soleGuardIn(const Body& body) {
  return body.size() == 1 ? body.front()->guarded() : nullptr;
}

Body guardedBy(Constraints conditions, Body body, const Constraints& context) {
  if (const Guarded* inner = soleGuardIn(body)) {
    conditions = joined(conditions, inner->conditions);
    body = Body(inner->body);
  }
  conditions = withoutRedundant(conditions, context);
  if (conditions.empty() || body.empty()) return body;
  return {makeNode(Guarded{std::move(conditions), std::move(body)})};
}

Body simplifyLoop(const NodePtr& node, const Constraints& context) {
  Loop loop = *node->loop();
  const Constraints inside = Cursor{.domain = context}.inside(loop).domain;
  const bool adjustable = loop.kind == LoopKind::Sequential;
  if (adjustable && provablyEmpty(inside)) return {};
  loop.body = simplify(loop.body, inside);
  if (loop.body.empty()) return {};
  if (!adjustable) return {withBody(node, std::move(loop.body))};
  Constraints outside;
  if (const Guarded* guard = soleGuardIn(loop.body)) {
    for (const Affine& condition : guard->conditions)
      (condition.uses(loop.counter) ? loop.bounds : outside).push_back(condition);
    loop.body = Body(guard->body);
  }
  loop.bounds = withoutRedundant(loop.bounds, joined(context, outside));
  // An end can be redundant only in a loop that never runs.
  if (!hasBothEnds(loop)) return {};
  if (outside.empty() && loop.bounds == node->loop()->bounds)
    return {withBody(node, std::move(loop.body))};
  return guardedBy(outside, {makeNode(std::move(loop))}, context);
}

} // namespace

Body simplify(const Body& body, const Constraints& context) {
  Body result;
  for (const NodePtr& node : body) {
    if (node->loop() != nullptr) {
      append(result, simplifyLoop(node, context));
    } else if (const Guarded* guard = node->guarded()) {
      const Constraints inside = joined(context, guard->conditions);
      if (!provablyEmpty(inside))
        append(result, guardedBy(guard->conditions, simplify(guard->body, inside), context));
    } else {
      result.push_back(node);
    }
  }
  return result;
}

Body collapseSingleIterations(const Body& body, const Constraints& context) {
  Body result;
  for (const NodePtr& node : body) {
    const Loop* loop = node->loop();
    if (isStraightLine(*node)) {
      result.push_back(node);
    } else if (loop == nullptr) {
      result.push_back(
          withBody(node, collapseSingleIterations(bodyOf(*node),
                                                  joined(context, node->guarded()->conditions))));
    } else if (const std::optional<Affine> value = onlyIterationOf(*loop, context)) {
      const Guarded once{substitute(loop->bounds, loop->counter, *value),
                         substitute(loop->body, loop->counter, *value)};
      append(result, collapseSingleIterations(simplify({makeNode(once)}, context), context));
    } else {
      result.push_back(
          withBody(node, collapseSingleIterations(loop->body, joined(context, loop->bounds))));
    }
  }
  return result;
}

std::optional<Affine> onlyIterationOf(const Loop& loop, const Constraints& context) {
  if (loop.kind != LoopKind::Sequential) return std::nullopt;
  const Constraints inside = joined(context, loop.bounds);
  const Affine counter = Affine::of(loop.counter);
  const Range range = rangeOf(counter, inside);
  if (range.min && range.min == range.max) return *range.min;
  for (const Affine& bound : loop.bounds) {
    const std::int64_t factor = bound.factorOf(loop.counter);
    if (std::abs(factor) == 1 && bound.terms().size() > 1 && provablyImplies(inside, -bound))
      return bound.without(loop.counter) * -factor;
  }
  return std::nullopt;
}

} // namespace loopswap
