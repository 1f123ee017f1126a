#include "passes/tree/predicates.h"

#include <algorithm>
#include <unordered_set>

namespace loopswap {
namespace {

/// Whether no compiler would use the operation to discard one operand on account of another.
bool dependsOnEveryOperand(const ExprNode& node) {
  switch (node.op) {
    // clang-format off
  case Op::Add: case Op::Sub: case Op::Xor:
  case Op::FAdd: case Op::FSub: case Op::FMul: case Op::FDiv: case Op::Fma:
  case Op::Eq: case Op::Ne: case Op::SLt: case Op::SLe: case Op::ULt: case Op::ULe: case Op::FCmp:
    // clang-format on
    return true;
  default:
    return std::ranges::count_if(
               node.operands, [](const Expr& operand) { return operand->op != Op::Constant; }) == 1;
  }
}

} // namespace

bool isReadByPredicate(const Access& cells, const Statement& statement) {
  bool found = false;
  forEachExpr(statement.predicate, [&](const Expr& expr) {
    found |= expr->op == Op::Load && sameAccess(expr->access, cells);
  });
  return found;
}

bool isTestedBySource(const Access& cells, const Statement& statement) {
  std::unordered_set<const ExprNode*> dependent;
  const auto isDependent = [&](const Expr& expr) { return dependent.contains(expr.get()); };
  const auto depends = [&](const ExprNode& node) {
    if (node.op == Op::Load)
      return sameAccess(node.access, cells) || isDependent(node.access.indirect);
    if (node.op == Op::Select) return isDependent(node.operands[0]);
    return dependsOnEveryOperand(node) && std::ranges::any_of(node.operands, isDependent);
  };
  forEachExpr(statement.predicate, [&](const Expr& expr) {
    if (depends(*expr)) dependent.insert(expr.get());
  });
  return isDependent(statement.predicate);
}

bool readsOnlyRegisters(const Expr& predicate, const Tree& tree) {
  bool only = true;
  forEachExpr(predicate, [&](const Expr& expr) {
    const bool inRegister = expr->op == Op::Load && !expr->access.indirect &&
                            tree.array(expr->access.array).storage == Storage::Register;
    only &= inRegister ||
            (expr->op != Op::Load && expr->op != Op::Call && !isIntegerDivision(expr->op));
  });
  return only;
}

} // namespace loopswap
