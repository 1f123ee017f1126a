#include "passes/transform/match_selection.h"

#include "passes/analysis/index_forms.h"
#include "passes/analysis/speculation.h"
#include "passes/transform/loop_editing.h"
#include "passes/transform/new_variables.h"
#include "passes/tree/lanes.h"
#include "passes/tree/running_extreme.h"

#include <algorithm>

namespace loopswap {
namespace {

/// Less, greater, or one of those or equal; never true of a NaN.
bool isOrdering(const ExprNode& node) {
  constexpr std::uint64_t greater = 2;
  constexpr std::uint64_t lessOrEqual = 5;
  if (node.op == Op::FCmp) return node.bits >= greater && node.bits <= lessOrEqual;
  return node.op == Op::SLt || node.op == Op::SLe || node.op == Op::ULt || node.op == Op::ULe;
}

bool loads(const Expr& expr, const Access& cell) {
  return expr->op == Op::Load && sameAccess(expr->access, cell);
}

bool readsAny(const Expr& root, const std::set<std::string>& arrays) {
  bool found = false;
  forEachExpr(root, [&](const Expr& expr) { found |= arrays.contains(expr->access.array); });
  return found;
}

void collectConjuncts(const Expr& condition, std::vector<Expr>& conjuncts) {
  if (condition->op != Op::And && !isBothOf(*condition)) return conjuncts.push_back(condition);
  collectConjuncts(condition->operands[0], conjuncts);
  collectConjuncts(condition->operands[1], conjuncts);
}

/// An assignment to a cell that stays put while the loop runs.
struct Update {
  std::size_t index = 0;
  Access target;
  Expr value;
  Expr condition;
};

/// Follows one candidate for the best key through the loop's statements.
class Matcher {
public:
  Matcher(const Loop& loop, const Tree& tree, const Access& best)
      : loop_(loop), tree_(tree), best_(best), dependent_{best.array} {}

  std::optional<Selection> match() {
    for (std::size_t index = 0; index < loop_.body.size(); ++index)
      if (!follow(index)) return std::nullopt;
    const auto setsBest = [&](const Update& update) { return sameAccess(update.target, best_); };
    const auto own = std::ranges::find_if(updates_, setsBest);
    const auto chooser = std::ranges::find_if(updates_, [](auto& u) { return !!u.condition; });
    if (own == updates_.end() || chooser == updates_.end() || !cellsArePrivate())
      return std::nullopt;
    Selection selection{
        .best = best_, .selects = chooser->condition, .firstUpdate = updates_[0].index};
    if (!findComparison(selection) || !keepsKey(*own, selection) || !isSettled(selection.selects))
      return std::nullopt;
    for (const Update& update : updates_) {
      if (setsBest(update)) continue;
      if (!update.condition || !sameExpr(update.condition, selection.selects) ||
          readsAny(update.value, dependent_) || !mayRunInVain(update))
        return std::nullopt;
      selection.payloads.push_back(update.target);
    }
    return selection;
  }

private:
  /// With each variable that depends on the best key replaced by what it was given.
  [[nodiscard]] Expr expanded(const Expr& root) const {
    return rewriteExpr(root, [&](const Expr& expr) {
      const auto found = definitions_.find(expr->access.array);
      return found != definitions_.end() && loads(expr, found->second.target) ? found->second.value
                                                                              : expr;
    });
  }

  bool follow(std::size_t index) {
    const Statement& statement = *loop_.body[index]->statement();
    const Access& target = statement.target;
    if (readsAny(target.indirect, dependent_) || definitions_.contains(target.array)) return false;
    if (!readsAny(statement.value, dependent_) && !readsAny(statement.predicate, dependent_))
      return true;
    const std::set<std::string> best{best_.array};
    if (bestIsSet_ && (readsAny(statement.value, best) || readsAny(statement.predicate, best)))
      return false;
    firstDependent_ = std::min(firstDependent_, index);
    Update update{index, target, expanded(statement.value), expanded(statement.predicate)};
    if (target.indirect) return false;
    if (usesVariable(target, loop_.counter)) {
      dependent_.insert(target.array);
      return target.type == Type::I1 && isScalarVariable(tree_.array(target.array)) &&
             !statement.predicate && definitions_.emplace(target.array, update).second;
    }
    if (const ExprNode value = *update.value;
        value.op == Op::Select && loads(value.operands[2], target)) {
      // Lanes start from the best key, which in memory might not be there unless it is compared.
      if (update.condition && !isScalarVariable(tree_.array(best_.array))) return false;
      // Under the comparison, a further test would be made in more iterations than it was.
      if (readsAny(statement.predicate, dependent_)) return false;
      const Expr& test = value.operands[0];
      update = {index, target, value.operands[1],
                update.condition ? bothOf(update.condition, test) : test};
    }
    bestIsSet_ |= sameAccess(target, best_);
    updates_.push_back(std::move(update));
    return true;
  }

  /// Each selected cell has one writer, and no payload is read but to be kept as it is.
  [[nodiscard]] bool cellsArePrivate() const {
    return std::ranges::all_of(updates_, [&](const Update& update) {
      const Access& cell = update.target;
      const auto clashes = [&](const Access* other) {
        return tree_.mayOverlap(cell.array, other->array) &&
               !(sameAccess(cell, best_) && sameAccess(*other, best_));
      };
      for (std::size_t index = 0; index < loop_.body.size(); ++index) {
        const Statement& other = *loop_.body[index]->statement();
        if (index == update.index) continue;
        if (tree_.mayOverlap(cell.array, other.target.array) ||
            std::ranges::any_of(readsOf(other), clashes))
          return false;
      }
      const Statement own{.value = update.value, .predicate = update.condition};
      return std::ranges::none_of(readsOf(own), clashes);
    });
  }

  /// Whether nothing that `value` reads, the best key aside, is written while it is in use.
  [[nodiscard]] bool isSettled(const Expr& value) const {
    const Statement reader{.value = value};
    for (std::size_t index = firstDependent_; index <= updates_.back().index; ++index) {
      const Access& target = loop_.body[index]->statement()->target;
      const auto isWritten = [&](const Access* read) {
        return tree_.mayOverlap(read->array, target.array);
      };
      if (!sameAccess(target, best_) && std::ranges::any_of(readsOf(reader), isWritten))
        return false;
    }
    return true;
  }

  /// A lane also selects iterations that the whole loop would pass over.
  [[nodiscard]] bool mayRunInVain(const Update& payload) const {
    if (!readsAny(loop_.body[payload.index]->statement()->predicate, dependent_)) return true;
    const Statement test{.value = payload.condition};
    const std::vector<const Access*> tested = readsOf(test);
    const auto withoutTestedLoads = [&](const Expr& expr) {
      const auto isThis = [&](const Access* cell) { return loads(expr, *cell); };
      return std::ranges::any_of(tested, isThis) ? makeConstant(expr->type, 0) : expr;
    };
    return isHarmless(rewriteExpr(payload.value, withoutTestedLoads), tree_);
  }

  bool findComparison(Selection& selection) const {
    std::vector<Expr> conjuncts;
    collectConjuncts(selection.selects, conjuncts);
    std::erase_if(conjuncts, [&](const Expr& gate) { return !readsAny(gate, dependent_); });
    if (conjuncts.size() != 1) return false;
    const Expr& test = conjuncts[0];
    selection.replacesNan = test->op == Op::Or;
    selection.comparison = selection.replacesNan ? test->operands[0] : test;
    if (!isOrdering(*selection.comparison)) return false;
    const std::vector<Expr>& sides = selection.comparison->operands;
    selection.keySide = loads(sides[1], best_) ? 0 : 1;
    const Expr& key = sides[selection.keySide];
    const Expr& best = sides[1 - selection.keySide];
    return loads(best, best_) && !readsAny(key, dependent_) &&
           (!selection.replacesNan || replacesNan(test, key, best));
  }

  [[nodiscard]] bool keepsKey(const Update& update, const Selection& selection) const {
    const ExprNode& test = *selection.comparison;
    const Expr& key = test.operands[selection.keySide];
    if (update.condition)
      return sameExpr(update.condition, selection.selects) && sameExpr(update.value, key);
    if (test.op == Op::FCmp || selection.selects != selection.comparison) return false;
    const bool least = selection.keySide == 0;
    const Op ifSigned = least ? Op::SMin : Op::SMax;
    const Op ifUnsigned = least ? Op::UMin : Op::UMax;
    const std::vector<Expr>& x = update.value->operands;
    return update.value->op == (test.op == Op::SLt || test.op == Op::SLe ? ifSigned : ifUnsigned) &&
           ((sameExpr(x[0], key) && loads(x[1], best_)) ||
            (sameExpr(x[1], key) && loads(x[0], best_)));
  }

  const Loop& loop_;
  const Tree& tree_;
  const Access& best_;
  std::set<std::string> dependent_;
  std::map<std::string, Update> definitions_;
  std::vector<Update> updates_;
  std::size_t firstDependent_ = SIZE_MAX;
  bool bestIsSet_ = false;
};

/// The factor, if the offset is a multiple of the signed value of `cell`.
std::optional<std::int64_t> multipleOf(const Expr& offset, const Access& cell) {
  if (loads(offset, cell) || (offset->op == Op::SExt && loads(offset->operands[0], cell))) return 1;
  if (offset->op != Op::Mul || offset->operands[1]->op != Op::Constant ||
      multipleOf(offset->operands[0], cell) != 1)
    return std::nullopt;
  return static_cast<std::int64_t>(offset->operands[1]->bits);
}

} // namespace

std::optional<Selection> matchSelection(const Loop& loop, const Tree& tree) {
  for (const NodePtr& node : loop.body) {
    const Access& target = node->statement()->target;
    if (target.indirect || usesVariable(target, loop.counter)) continue;
    if (std::optional<Selection> found = Matcher(loop, tree, target).match()) return found;
  }
  return std::nullopt;
}

NodePtr nameBestElement(Loop& loop, const Cursor& outside, Tree& tree, const std::string& name) {
  Statement keeps = *loop.body.front()->statement();
  const Access& where = keeps.target;
  if (loop.body.size() != 1 || !keeps.predicate || !isOrdering(*keeps.predicate) ||
      keeps.value->op != Op::Index || !isScalarVariable(tree.array(where.array)) ||
      usesVariable(where, loop.counter))
    return nullptr;
  ExprNode test = *keeps.predicate;
  const std::size_t keySide = test.operands[0]->access.indirect ? 1 : 0;
  const Expr key = test.operands[keySide];
  const Expr held = test.operands[1 - keySide];
  if (key->op != Op::Load || key->access.indirect || !held->access.indirect ||
      held->access.array != key->access.array ||
      tree.array(key->access.array).storage != Storage::Memory)
    return nullptr;
  const Array& array = tree.array(key->access.array);
  const std::optional<std::int64_t> factor = multipleOf(held->access.indirect, where);
  const Range index = rangeOf(keeps.value->index, outside.inside(loop).domain);
  const std::int64_t limit = std::int64_t{1} << std::min(bitsOf(where.type) - 1, 62U);
  if (!factor || !index.min || !index.max || *index.min < -limit || *index.max >= limit ||
      usesVariable(held->access, loop.counter) ||
      byteOffsetOf(held->access, array) + keeps.value->index * *factor !=
          byteOffsetOf(key->access, array))
    return nullptr;

  const Access best = declareVariable(tree, name, key->type, where.subscripts);
  test.operands[1 - keySide] = makeLoad(best);
  keeps.predicate = makeExpr(std::move(test));
  loop.body = {makeNode(keeps), assignment(best, key, keeps.line, keeps.predicate)};
  return assignment(best, held, keeps.line);
}

} // namespace loopswap
