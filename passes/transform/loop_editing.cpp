#include "passes/transform/loop_editing.h"

#include "passes/transform/simplify.h"
#include "passes/tree/error.h"

#include <algorithm>

namespace loopswap {
namespace {

using BodyRewrite = std::function<Body(const Body&, const Constraints&)>;

bool isPieceOf(const NodePtr& node, const std::string& counter) {
  return node->loop() != nullptr && node->loop()->counter == counter;
}

/// Applies `rewrite` to each body that holds a piece of the loop, inner bodies first.
Body rewriteHolders(const Body& body, const Cursor& cursor, const std::string& counter,
                    const BodyRewrite& rewrite) {
  Body result;
  bool holds = false;
  for (const NodePtr& node : body) {
    if (isPieceOf(node, counter)) {
      if (node->loop()->kind != LoopKind::Sequential)
        refuse(isCounted(*node->loop()) ? "loop " + counter + " is already in lanes or threads"
                                        : "the trip count of " + counter + " depends on data",
               node->loop()->line);
      holds = true;
    }
    if (!containsLoop(bodyOf(*node), counter)) {
      result.push_back(node);
      continue;
    }
    const Cursor inner =
        node->loop() != nullptr ? cursor.inside(*node->loop()) : cursor.inside(*node->guarded());
    result.push_back(withBody(node, rewriteHolders(bodyOf(*node), inner, counter, rewrite)));
  }
  return holds ? rewrite(result, cursor.domain) : result;
}

Tree rewriteHolders(const Tree& tree, const std::string& counter, const BodyRewrite& rewrite) {
  if (!containsLoop(tree.body, counter)) refuse("there is no loop " + counter);
  Tree result = tree;
  result.body = rewriteHolders(tree.body, {.domain = tree.assumptions}, counter, rewrite);
  return result;
}

} // namespace

void refuse(const std::string& reason, std::uint32_t line) {
  throw Error(Error::Kind::Refused, reason, line);
}

Tree rewriteLoop(const Tree& tree, const std::string& counter,
                 const std::function<Body(const Loop&, const Constraints&)>& rewrite) {
  return rewriteHolders(tree, counter, [&](const Body& body, const Constraints& context) {
    Body result;
    for (const NodePtr& node : body)
      append(result, isPieceOf(node, counter) ? simplify(rewrite(*node->loop(), context), context)
                                              : Body{node});
    return result;
  });
}

Tree rewriteAround(
    const Tree& tree, const std::string& counter,
    const std::function<Body(const Body&, std::size_t, const Constraints&)>& rewrite) {
  return rewriteHolders(tree, counter, [&](const Body& body, const Constraints& context) {
    const auto piece =
        std::ranges::find_if(body, [&](const NodePtr& node) { return isPieceOf(node, counter); });
    return simplify(rewrite(body, static_cast<std::size_t>(piece - body.begin()), context),
                    context);
  });
}

Body rewriteStatements(const Body& body, const std::function<void(Statement&)>& rewrite) {
  Body result;
  for (const NodePtr& node : body) {
    if (node->statement() == nullptr) {
      result.push_back(withBody(node, rewriteStatements(bodyOf(*node), rewrite)));
      continue;
    }
    Statement statement = *node->statement();
    rewrite(statement);
    result.push_back(makeNode(std::move(statement)));
  }
  return result;
}

void requireInside(const Tree& tree, const std::string& loop,
                   const std::vector<std::string>& inner) {
  const auto isMissing = [&](const std::string& counter) {
    bool found = false;
    forEachNode(tree.body, [&](const NodePtr& node) {
      found |= isPieceOf(node, loop) && containsLoop(bodyOf(*node), counter);
    });
    return !found;
  };
  if (const auto missing = std::ranges::find_if(inner, isMissing); missing != inner.end())
    refuse("there is no loop " + *missing + " inside " + loop);
}

void requireDefinedAround(const Tree& tree, const std::string& loop, const Affine& expression) {
  forEachLoop(tree.body, {}, [&](const Loop& piece, const Cursor& cursor) {
    if (piece.counter != loop) return;
    Affine rest = expression;
    for (const Parameter& parameter : tree.parameters) rest = rest.without(parameter.name);
    for (const Loop* outer : cursor.loops) rest = rest.without(outer->counter);
    if (!rest.isConstant())
      refuse("loop " + rest.terms().front().variable() + " is not around " + loop, piece.line);
  });
}

bool hasParallelLoop(const Body& body) {
  bool found = false;
  forEachNode(body, [&](const NodePtr& node) {
    found |= node->loop() != nullptr && node->loop()->kind == LoopKind::Parallel;
  });
  return found;
}

bool hasBothEnds(const Loop& loop) {
  const auto has = [&](std::int64_t sign) {
    return std::ranges::any_of(
        loop.bounds, [&](const Affine& bound) { return bound.factorOf(loop.counter) * sign > 0; });
  };
  return has(1) && has(-1);
}

bool containsLoop(const Body& body, const std::string& counter) {
  return std::ranges::any_of(body, [&](const NodePtr& node) {
    return isPieceOf(node, counter) || containsLoop(bodyOf(*node), counter);
  });
}

bool isPlainLoop(const NodePtr& node) {
  return node->loop() != nullptr && node->loop()->kind == LoopKind::Sequential;
}

bool isStraightLine(const Node& node) {
  if (node.loop() != nullptr && !isLaneLoop(*node.loop())) return false;
  return std::ranges::all_of(bodyOf(node), [](const NodePtr& n) { return isStraightLine(*n); });
}

void append(Body& body, const Body& more) { body.insert(body.end(), more.begin(), more.end()); }

NodePtr loopLike(const Loop& model, const Constraints& constraints, Body body) {
  Loop loop = model;
  loop.bounds.clear();
  loop.body = std::move(body);
  Constraints outside;
  for (const Affine& constraint : constraints)
    (constraint.uses(loop.counter) ? loop.bounds : outside).push_back(constraint);
  NodePtr node = makeNode(std::move(loop));
  return outside.empty() ? node : makeNode(Guarded{outside, {node}});
}

NodePtr laneLoop(LoopKind kind, const std::string& counter, std::int64_t count, Body body,
                 std::uint32_t line) {
  return makeNode(Loop{.counter = counter,
                       .kind = kind,
                       .bounds = boundsBetween(counter, 0, count - 1),
                       .body = std::move(body),
                       .line = line});
}

Loop reindexed(const Loop& loop, const std::string& newCounter, const Affine& oldCounter) {
  Loop result = loop;
  result.counter = newCounter;
  result.bounds = substitute(loop.bounds, loop.counter, oldCounter);
  result.body = substitute(loop.body, loop.counter, oldCounter);
  return result;
}

std::optional<Affine> soleBound(const Loop& loop, std::int64_t sign) {
  std::optional<Affine> found;
  for (const Affine& bound : loop.bounds) {
    const std::int64_t factor = bound.factorOf(loop.counter) * sign;
    if (factor < 0) continue;
    if (found || factor != 1) return std::nullopt;
    found = bound.without(loop.counter) * -sign;
  }
  return found;
}

RangePieces cutRange(const Loop& loop, const Constraints& required, const Constraints& context) {
  RangePieces pieces{.middle = loop.bounds};
  for (const std::int64_t side : {1, -1})
    for (const Affine& constraint : required) {
      if (constraint.factorOf(loop.counter) * side <= 0) continue;
      Constraints failing = joined(pieces.middle, {negated(constraint)});
      pieces.middle.push_back(constraint);
      if (provablyEmpty(joined(failing, context))) continue;
      if (side > 0)
        pieces.before.push_back(std::move(failing));
      else
        pieces.after.insert(pieces.after.begin(), std::move(failing));
    }
  return pieces;
}

} // namespace loopswap
