#include "passes/analysis/why_not_copyable.h"

#include "passes/tree/walk.h"

#include <algorithm>

namespace loopswap {
namespace {

/// A null pointer is not moved, and no other becomes null.
bool testsForNull(const ExprNode& node) {
  return (node.op == Op::Eq || node.op == Op::Ne) &&
         std::ranges::any_of(node.operands, [](const Expr& operand) {
           return operand->op == Op::Constant && operand->bits == 0;
         });
}

std::set<std::uint64_t> inputsUsedAsValues(const Tree& tree) {
  std::set<std::uint64_t> inputs;
  const auto note = [&](const Expr& expr) {
    if (expr && expr->op == Op::Input) inputs.insert(expr->bits);
  };
  forEachStatement(tree.body, {}, [&](const Statement& statement, const Cursor&) {
    note(statement.value);
    note(statement.target.indirect);
    forEachExpr(statement, [&](const Expr& expr) {
      note(expr->access.indirect);
      if (!testsForNull(*expr)) std::ranges::for_each(expr->operands, note);
    });
  });
  return inputs;
}

} // namespace

std::string whyNotCopyable(const Tree& tree, const std::vector<ArrayUse>& uses) {
  const std::set<std::uint64_t> values = inputsUsedAsValues(tree);
  std::multiset<std::uint32_t> bases;
  for (const WatchedCell& cell : tree.watched) {
    if (values.contains(cell.addressInput)) return "it computes with the address of a size";
    bases.insert(cell.addressInput);
  }
  for (const ArrayUse& use : uses)
    if (const Array& array = tree.array(use.array); array.storage != Storage::Anywhere)
      bases.insert(array.input);

  // An array without a range is read where it is, so nothing else may move its base.
  for (const auto& [name, hasRange, written] : uses) {
    const Array& array = tree.array(name);
    if (!hasRange && written) return "the range of its stores to " + name + " is not known";
    if (array.storage == Storage::Anywhere) continue;
    if (hasRange && values.contains(array.input)) return "it computes with the address of " + name;
    if ((!hasRange || array.storage == Storage::Rows) && bases.count(array.input) > 1)
      return "only a part of " + name + " has a range";
  }
  if (tree.mayAlias.empty()) return {};
  const auto& [a, b] = *tree.mayAlias.begin();
  return "it is not known whether " + a + " and " + b + " overlap";
}

} // namespace loopswap
