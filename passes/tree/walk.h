// Reading and rebuilding trees. Nodes do not know their parents; a cursor on the stack does.
#pragma once

#include "passes/tree/tree.h"

namespace loopswap {

/// Where a node stands.
struct Cursor {
  /// The loops around it, outermost first.
  std::vector<const Loop*> loops;
  /// What holds there: the starting constraints, then bounds and conditions from the outside in.
  Constraints domain;

  [[nodiscard]] Cursor inside(const Loop& loop) const;
  [[nodiscard]] Cursor inside(const Guarded& guarded) const;
};

/// The children of a loop or guard; empty for other nodes.
const Body& bodyOf(const Node& node);
/// The same loop or guard around other children; `node` itself if they are the same.
NodePtr withBody(const NodePtr& node, Body body);

/// These visit in program order, outer nodes first.
void forEachNode(const Body& body, const std::function<void(const NodePtr&)>& visit);
void forEachLoop(const Body& body, const Cursor& start,
                 const std::function<void(const Loop&, const Cursor&)>& visit);
void forEachStatement(const Body& body, const Cursor& start,
                      const std::function<void(const Statement&, const Cursor&)>& visit);

/// Visits the predicate, the value and the target's indirect offset.
void forEachExpr(const Statement& statement, const std::function<void(const Expr&)>& visit);
/// The distinct loads of a statement. They live as long as it does.
std::vector<const Access*> readsOf(const Statement& statement);

/// Replaces every access: loads, targets, controls and prefetches.
Body rewriteAccesses(const Body& body, const std::function<Access(const Access&)>& rewrite);
Expr rewriteAccesses(const Expr& expr, const std::function<Access(const Access&)>& rewrite);

/// Replaces a variable wherever it is used. No loop in `body` may have it as its counter.
Body substitute(const Body& body, std::string_view variable, const Affine& value);
Constraints substitute(Constraints constraints, std::string_view variable, const Affine& value);

} // namespace loopswap
