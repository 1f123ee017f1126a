// Tools for writing a transformation: finding a loop, rebuilding it, and cutting its range.
#pragma once

#include "passes/analysis/inequalities.h"
#include "passes/transform/name_supply.h"
#include "passes/tree/walk.h"

namespace loopswap {

[[noreturn]] void refuse(const std::string& reason, std::uint32_t line = 0);

/// Replaces each piece of a sequential loop, given what holds around it, and simplifies the result.
Tree rewriteLoop(const Tree& tree, const std::string& counter,
                 const std::function<Body(const Loop&, const Constraints&)>& rewrite);

/// The same for each body that has a piece of the loop at the given index.
Tree rewriteAround(
    const Tree& tree, const std::string& counter,
    const std::function<Body(const Body&, std::size_t, const Constraints&)>& rewrite);

/// Changes a copy of each statement, in program order.
Body rewriteStatements(const Body& body, const std::function<void(Statement&)>& rewrite);

/// Refuses unless each of `inner` is inside `loop`.
void requireInside(const Tree& tree, const std::string& loop,
                   const std::vector<std::string>& inner);
/// Refuses unless the expression uses only parameters and the counters around `loop`.
void requireDefinedAround(const Tree& tree, const std::string& loop, const Affine& expression);

bool hasParallelLoop(const Body& body);
bool hasBothEnds(const Loop& loop);
bool containsLoop(const Body& body, const std::string& counter);
/// Is a counted loop that runs in order, and not in lanes or threads.
bool isPlainLoop(const NodePtr& node);
/// Has no loops but lane loops.
bool isStraightLine(const Node& node);
void append(Body& body, const Body& more);

/// A copy of `model` with these bounds and body. Constraints that do not use the counter become a
/// guard around it.
NodePtr loopLike(const Loop& model, const Constraints& constraints, Body body);
NodePtr laneLoop(LoopKind kind, const std::string& counter, std::int64_t count, Body body,
                 std::uint32_t line);
/// Replaces the loop's counter, in its bounds too, by an expression of its new counter.
Loop reindexed(const Loop& loop, const std::string& newCounter, const Affine& oldCounter);

/// The loop's first iteration if `sign` is 1, or its last if -1, where one expression gives it.
std::optional<Affine> soleBound(const Loop& loop, std::int64_t sign);

/// A loop's range, cut so that some constraints hold in the middle piece. In program order.
struct RangePieces {
  std::vector<Constraints> before;
  Constraints middle;
  std::vector<Constraints> after;
};

/// Each of `required` uses the counter. Pieces that are provably empty are left out.
RangePieces cutRange(const Loop& loop, const Constraints& required, const Constraints& context);

} // namespace loopswap
