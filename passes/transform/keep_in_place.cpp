#include "passes/analysis/references.h"
#include "passes/transform/loop_editing.h"
#include "passes/transform/variables.h"

#include <algorithm>

namespace loopswap {
namespace {

bool copiesOut(const Reference& use, const Tree& tree) {
  const Statement* statement = use.statement;
  return statement != nullptr && !use.writes && statement->value->op == Op::Load &&
         &statement->value->access == use.access && !statement->predicate &&
         !statement->target.indirect &&
         tree.array(statement->target.array).storage == Storage::Memory;
}

/// Whether the copy runs after every other use, and whenever one of them does.
bool endsEveryLife(const Reference& copy, const std::vector<Reference>& uses,
                   const References& references) {
  const Scope& home = references.scopeOf(copy);
  const auto standsUnderHome = [&](const Reference& use) {
    const Scope& scope = references.scopeOf(use);
    return use.statement != nullptr && use.position <= copy.position &&
           sameAccess(*use.access, *copy.access) &&
           commonLoopCount(scope, home) == home.cursor.loops.size() &&
           std::ranges::all_of(home.cursor.domain, [&](const Affine& condition) {
             return provablyImplies(scope.cursor.domain, condition);
           });
  };
  return copy.access->subscripts.size() == home.cursor.loops.size() &&
         std::ranges::all_of(copy.access->subscripts, [](auto& s) { return !s.isConstant(); }) &&
         std::ranges::all_of(uses, standsUnderHome);
}

Body withoutStatement(const Body& body, int id) {
  Body result;
  for (const NodePtr& node : body)
    if (node->statement() == nullptr || node->statement()->id != id)
      result.push_back(withBody(node, withoutStatement(bodyOf(*node), id)));
  return result;
}

} // namespace

const Statement& homeOf(const Tree& tree, const std::string& variable) {
  const Array& local = tree.array(variable);
  if (local.storage != Storage::Local ||
      std::ranges::count(local.strides, 0) != std::ssize(local.strides))
    refuse(variable + " is not a scalar variable");
  const References references = collectReferences(tree.body, tree.assumptions);
  auto byArray = references.byArray();
  const std::vector<Reference>& uses = byArray[variable];
  bool usedAtExit = false;
  forEachExpr(tree.exit, [&](const Expr& expr) { usedAtExit |= expr->access.array == variable; });
  if (uses.empty() || usedAtExit || !copiesOut(uses.back(), tree) ||
      !endsEveryLife(uses.back(), uses, references))
    refuse("the last use of " + variable + " is not a copy to memory that always runs");
  const Statement& copy = *uses.back().statement;
  const std::string& home = copy.target.array;
  if (byArray[home].size() > 1 || !tree.isApartFromAll(home))
    refuse("the nest may use " + home + " while it would hold " + variable, copy.line);
  return copy;
}

Tree keepInPlace(const Tree& tree, const std::string& variable) {
  const Statement& copy = homeOf(tree, variable);
  Tree result = tree;
  result.body = rewriteAccesses(withoutStatement(tree.body, copy.id), [&](const Access& access) {
    return access.array == variable ? copy.target : access;
  });
  result.arrays.erase(variable);
  return result;
}

} // namespace loopswap
