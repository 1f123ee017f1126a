#include "passes/tree/running_extreme.h"

#include "passes/tree/lanes.h"
#include "passes/tree/reduction.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace loopswap {
namespace {

constexpr std::uint64_t comparesEqual = 1;
constexpr std::uint64_t comparesGreater = 2;
constexpr std::uint64_t comparesLess = 4;
constexpr std::uint64_t comparesUnordered = 8;

bool isTruth(const Expr& expr, bool truth) {
  return expr->op == Op::Constant && expr->type == Type::I1 && (expr->bits != 0) == truth;
}

/// Of its first two operands.
bool isConjunction(const ExprNode& test) {
  return test.op == Op::And || (test.op == Op::Select && isTruth(test.operands[2], false));
}

/// If the test compares `x` with itself, which of the two possible outcomes make it hold.
std::optional<std::uint64_t> outcomesWithItself(const ExprNode& test, const Expr& x) {
  if (test.op != Op::FCmp || !sameExpr(test.operands[0], x) || !sameExpr(test.operands[1], x))
    return std::nullopt;
  return test.bits & (comparesEqual | comparesUnordered);
}

/// What a test says of two reals: it holds if `lesser < greater`, and fails if `greater < lesser`.
struct Ordering {
  Expr lesser;
  Expr greater;
};

/// Whether the test asks only which of the two reals are NaNs, and fails if neither is.
bool holdsOnlyForNan(const ExprNode& test, const Ordering& reals) {
  const auto outcomesOf = [&](const ExprNode& part) {
    const std::optional<std::uint64_t> outcomes = outcomesWithItself(part, reals.lesser);
    return outcomes ? outcomes : outcomesWithItself(part, reals.greater);
  };
  if (test.op == Op::Eq)
    return sameExpr(makeExpr(test), isUnset(reals.lesser)) ||
           sameExpr(makeExpr(test), isUnset(reals.greater));
  if (!isConjunction(test)) return outcomesOf(test) == comparesUnordered;
  const std::optional<std::uint64_t> first = outcomesOf(*test.operands[0]);
  const std::optional<std::uint64_t> second = outcomesOf(*test.operands[1]);
  return first && second && (first == comparesUnordered || second == comparesUnordered);
}

/// This sees through a negation, and through further tests for NaNs.
std::optional<Ordering> orderingOf(const Expr& test) {
  const std::vector<Expr>& x = test->operands;
  if (test->op == Op::FCmp) {
    const std::uint64_t direction = test->bits & (comparesLess | comparesGreater);
    if (direction == comparesLess) return Ordering{x[0], x[1]};
    if (direction == comparesGreater) return Ordering{x[1], x[0]};
  }
  if (test->op == Op::Xor && isTruth(x[1], true))
    if (const std::optional<Ordering> order = orderingOf(x[0]))
      return Ordering{order->greater, order->lesser};
  if (test->op == Op::Or || (test->op == Op::Select && isTruth(x[1], true)))
    for (const auto& [main, rest] :
         {std::pair(x.front(), x.back()), std::pair(x.back(), x.front())})
      if (std::optional<Ordering> order = orderingOf(main); order && holdsOnlyForNan(*rest, *order))
        return order;
  return std::nullopt;
}

/// Follows the cell's value through the choices that a statement makes.
class ChainMatcher {
public:
  ChainMatcher(const Access& cell, const Expr& update) {
    forEachExpr(update, [&](const Expr& expr) {
      const auto reads = [&](const Expr& operand) { return readsCell(operand); };
      if ((expr->op == Op::Load && sameAccess(expr->access, cell)) ||
          readsCell(expr->access.indirect) || std::ranges::any_of(expr->operands, reads))
        readers_.insert(expr.get());
    });
  }

  [[nodiscard]] bool readsCell(const Expr& expr) const { return readers_.contains(expr.get()); }

  /// Whether the value is the cell's, or the extreme of that and of keys.
  bool isChain(const Expr& value) {
    if (!readsCell(value)) return false;
    if (const auto known = chains_.find(value.get()); known != chains_.end()) return known->second;
    const bool found = matchChain(*value);
    return chains_[value.get()] = found;
  }

  /// Empty until a choice has been matched.
  [[nodiscard]] std::optional<bool> keepsLeast() const { return keepsLeast_; }

private:
  bool matchChain(const ExprNode& value) {
    const std::vector<Expr>& x = value.operands;
    if (value.op == Op::Load) return !value.access.indirect;
    if (value.op == Op::Select) return isChoice(x[0], x[1], x[2]);
    const bool least = value.name.starts_with("min");
    return value.op == Op::Intrinsic && (least || value.name.starts_with("max")) && x.size() == 2 &&
           isStep(x[0], x[1], least);
  }

  bool isChoice(const Expr& test, const Expr& chosen, const Expr& other) {
    if (!readsCell(test)) return isChain(chosen) && isChain(other);
    if (isConjunction(*test))
      for (const std::size_t gate : {0, 1})
        if (!readsCell(test->operands[gate]))
          return isChain(other) && isChoice(test->operands[1 - gate], chosen, other);
    const std::optional<Ordering> order = orderingOf(test);
    if (!order) return false;
    const bool least = sameExpr(chosen, order->lesser) && sameExpr(other, order->greater);
    return (least || (sameExpr(chosen, order->greater) && sameExpr(other, order->lesser))) &&
           isStep(chosen, other, least);
  }

  /// For the lesser or the greater of the two.
  bool isStep(const Expr& a, const Expr& b, bool least) {
    if (readsCell(a) == readsCell(b) || keepsLeast_.value_or(least) != least) return false;
    keepsLeast_ = least;
    return isChain(readsCell(a) ? a : b);
  }

  std::unordered_set<const ExprNode*> readers_;
  std::unordered_map<const ExprNode*, bool> chains_;
  std::optional<bool> keepsLeast_;
};

} // namespace

Expr unsetExtreme(Type type) {
  return makeConstant(type, type == Type::F32 ? 0x7FD5A5A5 : 0x7FFA5A5A5A5A5A5A);
}

Expr isUnset(const Expr& extreme) {
  const Type bits = extreme->type == Type::F32 ? Type::I32 : Type::I64;
  return makeOperation(Op::Eq, Type::I1,
                       {makeOperation(Op::Bitcast, bits, {extreme}),
                        makeConstant(bits, unsetExtreme(extreme->type)->bits)});
}

bool replacesNan(const Expr& test, const Expr& key, const Expr& best) {
  if (test->op != Op::Or || test->operands[1]->op != Op::And) return false;
  const std::vector<Expr>& both = test->operands[1]->operands;
  return outcomesWithItself(*both[0], best) == comparesUnordered &&
         outcomesWithItself(*both[1], key) == comparesEqual;
}

std::optional<RunningExtreme> matchRunningExtreme(const Statement& statement) {
  const Access& cell = statement.target;
  if (!isFloat(cell.type) || cell.indirect) return std::nullopt;
  // A predicate that reads the cell matches only if it compares the value. So it is safe to compute
  // that value whether the predicate holds or not.
  const Expr whole = statement.predicate
                         ? makeOperation(Op::Select, cell.type,
                                         {statement.predicate, statement.value, makeLoad(cell)})
                         : statement.value;
  ChainMatcher matcher(cell, whole);
  const bool isGated = !matcher.readsCell(statement.predicate);
  RunningExtreme extreme{.update = isGated ? statement.value : whole,
                         .predicate = isGated ? statement.predicate : nullptr};
  if (!matcher.isChain(extreme.update)) return std::nullopt;
  const std::optional<bool> keepsLeast = matcher.keepsLeast();
  if (!keepsLeast) return std::nullopt;
  extreme.keepsLeast = *keepsLeast;
  forEachExpr(extreme.update, [&](const Expr& expr) {
    if (!matcher.readsCell(expr)) return;
    for (const Expr& operand : expr->operands)
      if (!matcher.readsCell(operand) && std::ranges::count(extreme.inputs, operand) == 0)
        extreme.inputs.push_back(operand);
  });
  return extreme;
}

std::optional<RunningExtreme> matchRunningExtreme(const Statement& statement,
                                                  std::string_view lane) {
  if (!isFloat(statement.target.type) || usesVariable(statement.target, lane) ||
      matchReduction(statement))
    return std::nullopt;
  return matchRunningExtreme(statement);
}

} // namespace loopswap
