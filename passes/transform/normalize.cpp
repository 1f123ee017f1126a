#include "passes/transform/normalize.h"

#include "passes/analysis/references.h"
#include "passes/transform/loop_editing.h"
#include "passes/tree/lanes.h"
#include "passes/tree/reduction.h"

#include <algorithm>
#include <utility>

namespace loopswap {
namespace {

constexpr std::int64_t fewestSteps = 32;

/// Leaves exact what becomes an address or an integer, where a rounding could pick another cell.
Expr relaxed(const Expr& expr, std::map<const ExprNode*, Expr>& done) {
  if (!expr || expr->operands.empty() || expr->op == Op::FPToSI || expr->op == Op::FPToUI)
    return expr;
  if (const auto found = done.find(expr.get()); found != done.end()) return found->second;
  ExprNode node = *expr;
  for (Expr& operand : node.operands) operand = relaxed(operand, done);
  const bool arithmetic = isFloat(node.type) && isFloat(node.operands[0]->type) &&
                          node.op != Op::FPExt && node.op != Op::FPTrunc;
  node.relaxed |= arithmetic || node.op == Op::FCmp;
  return done[expr.get()] = makeExpr(std::move(node));
}

/// The variables from which an integer is computed, and those that the check computes too. Its test
/// of a subscript is worth nothing unless the body arrives at the same one.
std::set<std::string> variablesThatPickCells(const Tree& tree) {
  std::set<std::string> picking;
  if (tree.check)
    for (const auto& [name, array] : tree.check->arrays)
      if (array.storage > Storage::Local) picking.insert(name);
  const auto addSourcesOf = [&](const Expr& root) {
    forEachExpr(root, [&](const Expr& expr) {
      if (expr->op == Op::Load && tree.array(expr->access.array).storage == Storage::Local)
        picking.insert(expr->access.array);
    });
  };
  for (std::size_t known = SIZE_MAX; std::exchange(known, picking.size()) != picking.size();)
    forEachStatement(tree.body, {}, [&](const Statement& statement, const Cursor&) {
      forEachExpr(statement, [&](const Expr& expr) {
        if (expr->op == Op::FPToSI || expr->op == Op::FPToUI) addSourcesOf(expr);
      });
      if (!picking.contains(statement.target.array)) return;
      addSourcesOf(statement.value);
      addSourcesOf(statement.predicate);
    });
  return picking;
}

/// Every iteration does the same work on the same cells, and no variable outlives one.
bool repeatsTheSameWork(const Loop& loop, const Tree& tree) {
  const References references = collectReferences(loop.body, {});
  bool same = true;
  for (const Scope& scope : references.scopes)
    same &=
        std::ranges::none_of(scope.cursor.domain, [&](auto& c) { return c.uses(loop.counter); }) &&
        std::ranges::all_of(scope.cursor.loops, [](const Loop* l) { return isCounted(*l); });
  for (const Reference& use : references.all) {
    const Array& array = tree.array(use.access->array);
    if (array.storage == Storage::Local)
      same &= !array.strides.empty() && array.strides.front() == 0;
    else if (use.writes)
      same &= !usesVariable(*use.access, loop.counter);
  }
  return same && references.scopes.size() > 1;
}

} // namespace

Tree relaxArithmetic(const Tree& tree) {
  Tree result = tree;
  const std::set<std::string> exact = variablesThatPickCells(tree);
  result.body = rewriteStatements(tree.body, [&](Statement& statement) {
    if (exact.contains(statement.target.array)) return;
    std::map<const ExprNode*, Expr> done;
    statement.value = relaxed(statement.value, done);
    statement.predicate = relaxed(statement.predicate, done);
  });
  return result;
}

Tree predicateSelfAssignments(const Tree& tree) {
  Tree result = tree;
  result.body = rewriteStatements(tree.body, [&](Statement& statement) {
    const Expr value = statement.value;
    if (value->op != Op::Select || statement.predicate || matchReduction(statement) ||
        tree.array(statement.target.array).storage != Storage::Local)
      return;
    const auto keeps = [&](const Expr& choice) {
      return choice->op == Op::Load && sameAccess(choice->access, statement.target);
    };
    if (anySetsErrno(value) || keeps(value->operands[1]) == keeps(value->operands[2])) return;
    const bool whenTrue = keeps(value->operands[2]);
    statement.value = value->operands[whenTrue ? 1 : 2];
    statement.predicate = whenTrue ? value->operands[0]
                                   : makeOperation(Op::Xor, Type::I1,
                                                   {value->operands[0], makeConstant(Type::I1, 1)});
  });
  return result;
}

Stepped exposeSteps(const Tree& tree) {
  const Loop* loop = tree.body.empty() ? nullptr : tree.body.front()->loop();
  // A check is for a whole call, and a later part could not go back to the original.
  if (loop == nullptr || loop->kind != LoopKind::Sequential || tree.check) return {tree};
  // What follows the loop runs after every part, so it may only report constants.
  const auto onlyReports = [&](const NodePtr& node) {
    const Statement* statement = node->statement();
    return statement != nullptr && readsOf(*statement).empty() &&
           tree.array(statement->target.array).storage == Storage::Outputs;
  };
  const std::optional<Span> steps = constantIterationsOf(*loop);
  if (!steps || steps->count() < fewestSteps || !repeatsTheSameWork(*loop, tree) ||
      !std::all_of(tree.body.begin() + 1, tree.body.end(), onlyReports))
    return {tree};
  Stepped stepped{tree, steps->count()};
  NameSupply names(tree);
  const std::string first = names.fresh("first_step");
  const std::string end = names.fresh("end_step");
  stepped.tree.parameters.push_back({first, firstStepInput, 0});
  stepped.tree.parameters.push_back({end, endStepInput, steps->count()});
  stepped.tree.assumptions.push_back(Affine::of(first));
  stepped.tree.assumptions.push_back(steps->count() - Affine::of(end));
  stepped.tree.body.front() =
      loopLike(*loop,
               boundsBetween(loop->counter, Affine::of(first) + steps->first,
                             Affine::of(end) + (steps->first - 1)),
               loop->body);
  return stepped;
}

} // namespace loopswap
