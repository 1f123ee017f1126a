#include "passes/transform/normalize_extremes.h"

#include "passes/analysis/index_forms.h"
#include "passes/analysis/speculation.h"
#include "passes/transform/loop_editing.h"
#include "passes/transform/new_variables.h"
#include "passes/tree/lanes.h"
#include "passes/tree/reduction.h"
#include "passes/tree/running_extreme.h"

#include <algorithm>

namespace loopswap {
namespace {

bool loads(const Expr& expr, const Access& cell) {
  return expr->op == Op::Load && sameAccess(expr->access, cell);
}

/// Follows the value of one cell through an iteration, to make one statement of its updates.
class UpdateJoiner {
public:
  UpdateJoiner(const Loop& loop, const Access& cell, const std::vector<Affine>& around, Tree& tree,
               NameSupply& names)
      : loop_(loop), cell_(cell), around_(around), tree_(tree), names_(names) {
    values_.emplace(cell.array, Known{cell, makeLoad(cell)});
  }

  /// The loop's new body, if the updates amount to a running extreme.
  std::optional<Body> join() && {
    for (const NodePtr& node : loop_.body)
      if (!follow(node)) return std::nullopt;
    // The joined statement always stores, which the application's memory must be known to allow.
    const bool mayStore = alwaysStores_ || isScalarVariable(tree_.array(cell_.array));
    const NodePtr joined = assignment(cell_, values_.at(cell_.array).value, line_);
    if (updates_ < 2 || !mayStore || !matchRunningExtreme(*joined->statement()))
      return std::nullopt;
    for (const Access& key : keys_) declareVariable(tree_, key.array, key.type, around_);
    body_.push_back(joined);
    return std::move(body_);
  }

private:
  /// The cell, or a variable that is computed from it, in terms of what the cell held at first.
  struct Known {
    Access place;
    Expr value;
  };

  [[nodiscard]] bool isFollowed(const Access& access) const {
    return values_.contains(access.array) || tree_.mayOverlap(access.array, cell_.array);
  }

  [[nodiscard]] bool depends(const Expr& root) const {
    bool found = false;
    forEachExpr(root, [&](const Expr& e) { found |= e->op == Op::Load && isFollowed(e->access); });
    return found;
  }

  bool follow(const NodePtr& node) {
    const Statement& statement = *node->statement();
    const Access& target = statement.target;
    if (!isFollowed(target) && !depends(target.indirect) && !depends(statement.value) &&
        !depends(statement.predicate)) {
      writtenApart_.insert(target.array);
      body_.push_back(node);
      return true;
    }
    const bool isTemporary = isScalarVariable(tree_.array(target.array)) && !target.indirect &&
                             target.subscripts == around_ && !writtenApart_.contains(target.array);
    if ((!sameAccess(target, cell_) && !isTemporary) || matchReduction(statement)) return false;
    ++updates_;
    line_ = statement.line;
    alwaysStores_ |= sameAccess(target, cell_) && !statement.predicate;
    restated_.clear();
    const Expr predicate = statement.predicate ? restate(statement.predicate, nullptr) : nullptr;
    // A key cannot wait for a predicate that depends on the cell.
    keysMustBeHarmless_ = depends(statement.predicate);
    Expr value = restate(statement.value, keysMustBeHarmless_ ? nullptr : predicate);
    keysMustBeHarmless_ = false;
    if (const auto old = values_.find(target.array); predicate && old != values_.end())
      value = makeOperation(Op::Select, target.type, {predicate, value, old->second.value});
    values_[target.array] = {target, value};
    return !failed_;
  }

  /// Makes variables of the parts that do not depend on the cell, computed where `gate` holds.
  Expr restate(const Expr& expr, const Expr& gate) {
    if (expr->op == Op::Constant) return expr;
    for (const auto& [seen, result] : restated_)
      if (sameExpr(seen, expr)) return result;
    Expr result = depends(expr) ? restateDependent(expr, gate) : computeKey(expr, gate);
    restated_.emplace_back(expr, result);
    return result;
  }

  Expr restateDependent(const Expr& expr, const Expr& gate) {
    if (expr->op == Op::Load) {
      const auto known = values_.find(expr->access.array);
      const bool isKnown = known != values_.end() && loads(expr, known->second.place);
      failed_ |= !isKnown;
      return isKnown ? known->second.value : expr;
    }
    failed_ |= expr->op == Op::Call;
    ExprNode node = *expr;
    for (Expr& operand : node.operands) operand = restate(operand, gate);
    return makeExpr(std::move(node));
  }

  Expr computeKey(const Expr& key, const Expr& gate) {
    failed_ |= keysMustBeHarmless_ && !isHarmless(key, tree_);
    const Access& variable = keys_.emplace_back(Access{names_.fresh("key"), key->type, around_});
    body_.push_back(assignment(variable, key, line_, gate));
    return makeLoad(variable);
  }

  const Loop& loop_;
  const Access& cell_;
  const std::vector<Affine>& around_;
  Tree& tree_;
  NameSupply& names_;
  std::map<std::string, Known> values_;
  std::set<std::string> writtenApart_;          ///< By statements that do not depend on the cell.
  std::vector<std::pair<Expr, Expr>> restated_; ///< The parts of the statement in hand.
  std::vector<Access> keys_;
  Body body_;
  int updates_ = 0;
  std::uint32_t line_ = 0;
  bool alwaysStores_ = false;
  bool keysMustBeHarmless_ = false;
  bool failed_ = false;
};

/// Whether statements `index` and `index + 1` are an extreme of a variable and its flag for the
/// first key, and no other statement uses either.
bool hasFirstKeyFlag(const Loop& loop, std::size_t index, const Tree& tree) {
  const Statement& update = *loop.body[index]->statement();
  const Statement& clear = *loop.body[index + 1]->statement();
  const std::vector<Expr>& x = update.value->operands;
  if (update.value->op != Op::Select || x[0]->op != Op::Or || !loads(x[2], update.target) ||
      !loads(x[0]->operands[1], clear.target) || !replacesNan(x[0]->operands[0], x[1], x[2]) ||
      !sameExpr(clear.value, makeConstant(Type::I1, 0)) ||
      !sameExpr(update.predicate, clear.predicate))
    return false;
  const auto isEither = [&](const Access* use) {
    return use->array == update.target.array || use->array == clear.target.array;
  };
  const auto staysPut = [&](const Access& variable) {
    return isScalarVariable(tree.array(variable.array)) && !usesVariable(variable, loop.counter);
  };
  const Statement operands{.value = x[1], .predicate = update.predicate};
  bool apart = staysPut(update.target) && staysPut(clear.target) &&
               std::ranges::none_of(readsOf(operands), isEither);
  for (std::size_t at = 0; at < loop.body.size(); ++at) {
    const Statement& other = *loop.body[at]->statement();
    apart &= at == index || at == index + 1 ||
             (!isEither(&other.target) && std::ranges::none_of(readsOf(other), isEither));
  }
  return apart;
}

/// Whether `start` gives an extreme the first key of the nest, whose one update replaces a NaN.
bool loadsFirstKey(const Statement& start, NodePtr nest) {
  while (isPlainLoop(nest) && nest->loop()->body.size() == 1) {
    const std::optional<Span> span = constantIterationsOf(*nest->loop());
    if (!span || span->count() == 0) return false;
    nest = substitute(nest->loop()->body, nest->loop()->counter, span->first).front();
  }
  const Statement* update = nest->statement();
  return update != nullptr && update->predicate && !start.predicate &&
         start.value->op == Op::Load && !start.value->access.indirect &&
         start.value->access.array != start.target.array &&
         sameAccess(update->target, start.target) && sameExpr(update->value, start.value) &&
         replacesNan(update->predicate, update->value, makeLoad(update->target));
}

NodePtr startAtNan(Statement start) {
  const Type type = start.target.type;
  start.value = makeConstant(type, type == Type::F32 ? 0x7FC00000 : 0x7FF8000000000000);
  return makeNode(std::move(start));
}

class ExtremeNormalizer {
public:
  explicit ExtremeNormalizer(Tree& tree) : tree_(tree), names_(tree) {}

  Body normalize(const Body& body, const std::vector<Affine>& around) {
    Body result;
    for (const NodePtr& node : body) {
      const Loop* loop = node->loop();
      if (const Statement* start = result.empty() ? nullptr : result.back()->statement();
          start != nullptr && loop != nullptr &&
          isScalarVariable(tree_.array(start->target.array)) && loadsFirstKey(*start, node))
        result.back() = startAtNan(*start);
      std::vector<Affine> inside = around;
      if (loop != nullptr) inside.push_back(Affine::of(loop->counter));
      if (loop != nullptr && loop->kind == LoopKind::Sequential &&
          std::ranges::all_of(loop->body, [](auto& n) { return n->statement() != nullptr; }))
        append(result, withoutFirstKeyFlags(withJoinedUpdates(node, inside), around));
      else
        result.push_back(withBody(node, normalize(bodyOf(*node), inside)));
    }
    return result;
  }

private:
  NodePtr withJoinedUpdates(const NodePtr& original, const std::vector<Affine>& inside) {
    NodePtr node = original;
    std::set<std::string> tried;
    for (const NodePtr& each : original->loop()->body) {
      const Access& cell = each->statement()->target;
      if (!isFloat(cell.type) || cell.indirect || usesVariable(cell, node->loop()->counter) ||
          !tried.insert(cell.array).second)
        continue;
      if (std::optional<Body> body =
              UpdateJoiner(*node->loop(), cell, inside, tree_, names_).join())
        node = withBody(node, std::move(*body));
    }
    return node;
  }

  Body withoutFirstKeyFlags(const NodePtr& node, const std::vector<Affine>& around) {
    const Loop& loop = *node->loop();
    Body before;
    Body body = loop.body;
    Body after;
    for (std::size_t index = 0; index + 1 < body.size(); ++index) {
      if (!hasFirstKeyFlag(loop, index, tree_)) continue;
      Statement update = *body[index]->statement();
      const Access& cell = update.target;
      const Expr isFirst = makeLoad(body[index + 1]->statement()->target);
      const Access old =
          declareVariable(tree_, names_.fresh(cell.array + ".old"), cell.type, around);
      append(before, {assignment(old, makeLoad(cell), update.line),
                      assignment(cell, unsetExtreme(cell.type), update.line, isFirst)});
      after.push_back(assignment(cell, makeLoad(old), update.line, isFirst));
      ExprNode choice = *update.value;
      choice.operands[0] = makeOperation(
          Op::Or, Type::I1, {choice.operands[0]->operands[0], isUnset(makeLoad(cell))});
      update.value = makeExpr(std::move(choice));
      body[index] = makeNode(std::move(update));
    }
    before.push_back(withBody(node, std::move(body)));
    append(before, after);
    return before;
  }

  Tree& tree_;
  NameSupply names_;
};

} // namespace

Tree normalizeExtremes(const Tree& tree) {
  Tree result = tree;
  const Body body = ExtremeNormalizer(result).normalize(tree.body, {});
  if (body != tree.body) result.body = renumbered(body);
  return result;
}

} // namespace loopswap
