#include "passes/transform/cutoff_test.h"

#include "passes/analysis/index_forms.h"
#include "passes/transform/loop_editing.h"
#include "passes/transform/new_variables.h"
#include "passes/transform/variables.h"
#include "passes/tree/lanes.h"

#include <algorithm>
#include <ranges>

namespace loopswap {
namespace {

/// Conditions that all hold, by their numbers, in the order in which the source tests them.
using Conjunction = std::vector<std::size_t>;

bool contains(const Conjunction& conjunction, std::size_t condition) {
  return std::ranges::count(conjunction, condition) != 0;
}

bool isTrue(const Expr& value) { return sameExpr(value, makeConstant(Type::I1, 1)); }

bool mayFail(const ExprNode& node) {
  return node.op == Op::Load || node.op == Op::Call || node.op == Op::FRem ||
         isIntegerDivision(node.op);
}

/// The scalars that have a cell for each iteration of the innermost of `loops`, and no use outside.
std::set<std::string> variablesOf(const std::vector<const Loop*>& loops, const Tree& tree) {
  const auto isOwn = [&](const Access& access, const Cursor& at) {
    return isScalarVariable(tree.array(access.array)) && !access.indirect &&
           std::ranges::count(at.loops, loops.back()) != 0 &&
           std::ranges::all_of(loops, [&](const Loop* loop) {
             return loop->kind == LoopKind::Let ||
                    std::ranges::count(access.subscripts, Affine::of(loop->counter)) == 1;
           });
  };
  std::map<std::string, bool> owned;
  const auto note = [&](const Access& access, const Cursor& at) {
    owned.try_emplace(access.array, true).first->second &= isOwn(access, at);
  };
  forEachStatement(tree.body, {}, [&](const Statement& statement, const Cursor& at) {
    note(statement.target, at);
    for (const Access* read : readsOf(statement)) note(*read, at);
  });
  forEachLoop(tree.body, {}, [&](const Loop& loop, const Cursor& at) {
    if (!isCounted(loop)) note(loop.control, at);
  });
  forEachExpr(tree.exit, [&](const Expr& expr) { owned[expr->access.array] = false; });
  std::set<std::string> names;
  for (const auto& [name, isOwned] : owned)
    if (isOwned) names.insert(name);
  return names;
}

/// Follows one row through its statements, and replaces each variable by the value that it holds.
/// A variable whose value is unknown stays as it is.
class RowEvaluator {
public:
  struct Store {
    Access target;
    bool isInColumns = false;
  };

  RowEvaluator(const Tree& tree, CutoffTest& test) : tree_(tree), test_(test) {
    visit(test.rows->body, {});
  }

  std::vector<Expr> conditions;
  /// What all effects of a pair have in common. Empty if it has none.
  std::optional<Conjunction> common;
  /// For operations that may fail, what shows that the source evaluates them.
  std::map<Expr, Conjunction> evaluatedUnder;
  std::vector<Store> stores;

private:
  struct Context {
    Conjunction holds;
    bool isInColumns = false;
    /// Whether the statements run exactly once where `holds` does.
    bool runsOnce = true;
  };

  void visit(const Body& body, const Context& context) {
    for (const NodePtr& node : body) {
      const Loop* loop = node->loop();
      Context inside = context;
      if (node->statement() != nullptr) {
        assign(*node->statement(), context);
      } else if (loop == test_.columns) {
        forget(loop->body);
        inside.isInColumns = true;
        visitColumns(inside);
        forget(loop->body);
      } else if (containsLoop({node}, test_.columns->counter)) {
        const PathStep& step = test_.path.emplace_back(
            loop != nullptr ? PathStep{loop->counter, evaluate(makeLoad(loop->control), context)}
                            : PathStep{.conditions = node->guarded()->conditions});
        test_.domain = joined(test_.domain, step.conditions);
        visit(bodyOf(*node), context);
        forget(bodyOf(*node));
      } else if (const Expr flag = loop != nullptr ? conditionOf(*loop) : nullptr) {
        addConjuncts(flag, inside.holds);
        visit(loop->body.front()->guarded()->body, inside);
      } else {
        // A While may never end.
        if (loop != nullptr && loop->kind == LoopKind::While) noteEffect(context);
        inside.runsOnce = false;
        forget(bodyOf(*node));
        visit(bodyOf(*node), inside);
      }
    }
  }

  void visitColumns(const Context& context) {
    test_.domain = joined(test_.domain, test_.columns->bounds);
    const Body* body = &test_.columns->body;
    for (; body->size() == 1 && body->front()->guarded() != nullptr; body = &bodyOf(*body->front()))
      test_.domain = joined(test_.domain, body->front()->guarded()->conditions);
    visit(*body, context);
  }

  [[nodiscard]] Expr conditionOf(const Loop& flag) const {
    if (!isFlag(flag, tree_)) return nullptr;
    const Expr value = expanded(makeLoad(flag.control));
    const bool isTest = value->op == Op::ZExt && value->operands.front()->type == Type::I1;
    return isTest ? value->operands.front() : nullptr;
  }

  void forget(const Body& body) {
    forEachNode(body, [&](const NodePtr& node) {
      if (node->statement() != nullptr) values_.erase(node->statement()->target.array);
    });
  }

  [[nodiscard]] Expr expanded(const Expr& root) const {
    return rewriteExpr(root, [&](const Expr& expr) {
      const auto known = expr->op == Op::Load ? values_.find(expr->access.array) : values_.end();
      const bool isKnown = known != values_.end() && sameAccess(known->second.first, expr->access);
      return isKnown ? known->second.second : expr;
    });
  }

  Expr evaluate(const Expr& root, const Context& context) {
    Expr value = expanded(root);
    if (context.runsOnce)
      forEachExpr(value, [&](const Expr& expr) {
        if (mayFail(*expr)) evaluatedUnder.try_emplace(expr, context.holds);
      });
    return value;
  }

  void addConjuncts(const Expr& condition, Conjunction& conjunction, bool holds = true) {
    const std::vector<Expr>& x = condition->operands;
    if (condition->op == Op::Xor && isTrue(x[1])) {
      addConjuncts(x[0], conjunction, !holds);
    } else if (holds ? condition->op == Op::And || isBothOf(*condition) : condition->op == Op::Or) {
      addConjuncts(x[0], conjunction, holds);
      addConjuncts(x[1], conjunction, holds);
    } else if (!holds && condition->op == Op::Select && isTrue(x[1])) {
      addConjuncts(x[0], conjunction, false);
      addConjuncts(x[2], conjunction, false);
    } else {
      const Expr conjunct =
          holds ? condition
                : makeOperation(Op::Xor, Type::I1, {condition, makeConstant(Type::I1, 1)});
      const auto same =
          std::ranges::find_if(conditions, [&](const Expr& e) { return sameExpr(e, conjunct); });
      const auto number = static_cast<std::size_t>(same - conditions.begin());
      if (same == conditions.end()) conditions.push_back(conjunct);
      if (!contains(conjunction, number)) conjunction.push_back(number);
    }
  }

  void noteEffect(const Context& context) {
    if (!context.isInColumns) return;
    if (!common) common = context.holds;
    std::erase_if(*common, [&](std::size_t each) { return !contains(context.holds, each); });
  }

  void assign(const Statement& statement, Context context) {
    if (anySetsErrno(statement.predicate)) noteEffect(context);
    if (statement.predicate) addConjuncts(evaluate(statement.predicate, context), context.holds);
    Expr value = evaluate(statement.value, context);
    Access target = statement.target;
    target.indirect = evaluate(target.indirect, context);
    stores.push_back({target, context.isInColumns});
    const bool isOfPair = test_.pairVariables.contains(target.array);
    if (!isOfPair || anySetsErrno(statement.value) || anySetsErrno(statement.target.indirect))
      noteEffect(context);

    const bool isFirstStore = written_.insert(target.array).second;
    // Where the first store to a pair's variable is left out, any value will do.
    if (!isOfPair || !isFirstStore)
      for (const std::size_t condition : std::views::reverse(context.holds))
        value = makeOperation(Op::Select, value->type,
                              {conditions[condition], value, expanded(makeLoad(target))});
    if (context.runsOnce && !target.indirect && isScalarVariable(tree_.array(target.array)))
      values_[target.array] = {target, value};
    else
      values_.erase(target.array);
  }

  const Tree& tree_;
  CutoffTest& test_;
  std::map<std::string, std::pair<Access, Expr>> values_;
  std::set<std::string> written_;
};

/// Takes the conditions that can be evaluated ahead, and puts them in order.
class ConditionChooser {
public:
  ConditionChooser(const Tree& tree, const Cursor& around, CutoffTest& test)
      : tree_(tree), test_(test), row_(tree, test) {
    for (const Parameter& parameter : tree.parameters) scope_.insert(parameter.name);
    for (const Loop* loop : around.loops) scope_.insert(loop->counter);
    scope_.insert(test.columns->counter);
  }

  /// Returns false unless each Let between the loops can be computed ahead.
  bool dividePath() {
    std::vector<PathStep> own;
    bool isGuarded = false;
    for (const PathStep& step : test_.path) {
      if (!isComputable(step.value) || !isSteady(step.value) || !needsOf(step.value).empty())
        return false;
      isGuarded |= !step.value;
      const bool varies = variesWith(step.value, test_.rows->counter) ||
                          std::ranges::any_of(own, [&](const PathStep& earlier) {
                            return earlier.value && variesWith(step.value, earlier.variable);
                          });
      (isGuarded || varies ? own : test_.sharedVariables).push_back(step);
    }
    for (const PathStep& step : own) scope_.erase(step.variable);
    test_.path = std::move(own);
    return true;
  }

  void choose() {
    std::vector<std::size_t> doubtful;
    for (const std::size_t condition : row_.common.value_or(Conjunction())) {
      const Expr& value = row_.conditions[condition];
      if (!isComputable(value)) continue;
      if (const std::optional<std::size_t> level = levelOf(value); level && isSteady(value))
        levels_[condition] = *level;
      else if (level)
        doubtful.push_back(condition);
    }
    for (const auto& [condition, level] : levels_) add(condition, level);
    if (!doubtful.empty()) addDoubtful(doubtful);
  }

private:
  void add(std::size_t condition, std::size_t level) {
    test_.conditions.resize(std::max(test_.conditions.size(), level + 1));
    Expr& all = test_.conditions[level];
    all = all ? bothOf(all, row_.conditions[condition]) : row_.conditions[condition];
  }

  /// They come last, since no read may rely on a condition that a store could still change.
  void addDoubtful(const std::vector<std::size_t>& conditions) {
    std::size_t last = std::max<std::size_t>(test_.conditions.size(), 1) - 1;
    std::vector<Access> reads;
    for (const std::size_t condition : conditions) {
      last = std::max(last, levelOf(row_.conditions[condition]).value_or(0));
      forEachExpr(row_.conditions[condition], [&](const Expr& expr) {
        if (expr->op == Op::Load && isStoredTo(expr->access)) reads.push_back(expr->access);
      });
    }
    if (!std::ranges::all_of(reads, [&](const Access& read) { return hasRange(read); })) return;
    std::vector<DoubtfulStore> stores;
    for (const auto& [target, isInColumns] : row_.stores) {
      const auto isReached = [&](const Access& read) {
        return tree_.mayOverlap(read.array, target.array);
      };
      if (std::ranges::none_of(reads, isReached)) continue;
      const auto isKnownToHold = [&](std::size_t each) {
        return isInColumns && (levels_.contains(each) || contains(conditions, each));
      };
      if (!hasRange(target) || !std::ranges::all_of(needsOf(target.indirect), isKnownToHold))
        return;
      stores.push_back({target, isInColumns});
    }
    for (const std::size_t condition : conditions) add(condition, last);
    test_.doubtfulReads = std::move(reads);
    test_.doubtfulStores = std::move(stores);
  }

  [[nodiscard]] bool isInScope(const Affine& affine) const {
    return std::ranges::all_of(
        affine.terms(), [&](const Affine::Term& t) { return scope_.contains(t.variable()); });
  }

  [[nodiscard]] bool isInScope(const Access& access) const {
    return std::ranges::all_of(access.subscripts, [&](const Affine& s) { return isInScope(s); });
  }

  [[nodiscard]] bool isStoredTo(const Access& read) const {
    return std::ranges::any_of(row_.stores, [&](const RowEvaluator::Store& store) {
      return tree_.mayOverlap(read.array, store.target.array);
    });
  }

  [[nodiscard]] bool isSteady(const Expr& root) const {
    bool steady = true;
    forEachExpr(root,
                [&](const Expr& e) { steady &= e->op != Op::Load || !isStoredTo(e->access); });
    return steady;
  }

  [[nodiscard]] bool isComputable(const Expr& root) const {
    bool computable = true;
    forEachExpr(root, [&](const Expr& expr) {
      computable &= isInScope(expr->index) && isInScope(expr->access);
      if (!mayFail(*expr)) return;
      const bool ofRow = variesWith(expr, test_.rows->counter);
      const bool ofColumn = variesWith(expr, test_.columns->counter);
      computable &= row_.evaluatedUnder.contains(expr) && !(ofRow && ofColumn) &&
                    (expr->op != Op::Call || expr->bits == 0);
      // A value that a store was still to replace could be any subscript, or a divisor of zero.
      computable &=
          isSteady(expr->access.indirect) && (!isIntegerDivision(expr->op) || isSteady(expr));
      if (expr->op == Op::Load && !belongsToApplication(tree_.array(expr->access.array)))
        computable &= !ofRow && !ofColumn && !isStoredTo(expr->access);
    });
    return computable;
  }

  /// Whether the lowest and highest address of all pairs can be computed ahead.
  [[nodiscard]] bool hasRange(const Access& access) const {
    const Storage storage = tree_.array(access.array).storage;
    return (storage == Storage::Memory || storage == Storage::Anywhere) && isInScope(access) &&
           isComputable(access.indirect) && isSteady(access.indirect) &&
           !variesWith(access.indirect, test_.rows->counter) &&
           !variesWith(access.indirect, test_.columns->counter);
  }

  /// What must hold before a computable value may be evaluated.
  [[nodiscard]] Conjunction needsOf(const Expr& root) const {
    Conjunction needs;
    forEachExpr(root, [&](const Expr& expr) {
      const bool isVariable =
          expr->op == Op::Load && isScalarVariable(tree_.array(expr->access.array));
      if (mayFail(*expr) && !isVariable)
        std::ranges::copy(row_.evaluatedUnder.at(expr), std::back_inserter(needs));
    });
    return needs;
  }

  /// Empty if it needs a condition that has not been taken.
  [[nodiscard]] std::optional<std::size_t> levelOf(const Expr& value) const {
    std::size_t level = 0;
    for (const std::size_t need : needsOf(value)) {
      if (!levels_.contains(need)) return std::nullopt;
      level = std::max(level, levels_.at(need) + 1);
    }
    return level;
  }

  const Tree& tree_;
  CutoffTest& test_;
  RowEvaluator row_;
  std::set<std::string> scope_;
  /// The place in `CutoffTest::conditions` of each condition that no store can change.
  std::map<std::size_t, std::size_t> levels_;
};

} // namespace

bool variesWith(const Expr& value, const std::string& counter) {
  bool varies = false;
  forEachExpr(value, [&](const Expr& expr) {
    const auto usesIt = [&](const Affine& subscript) { return subscript.uses(counter); };
    varies |= usesIt(expr->index) || std::ranges::any_of(expr->access.subscripts, usesIt);
  });
  return varies;
}

CutoffTest findCutoffTest(const Tree& tree, const std::string& loop) {
  CutoffTest test;
  Cursor around;
  forEachLoop(tree.body, {}, [&](const Loop& each, const Cursor& at) {
    if (each.counter != loop) return;
    if (test.columns != nullptr) refuse("loop " + loop + " is in several pieces", each.line);
    test.columns = &each;
    around = at;
  });
  if (test.columns == nullptr) refuse("there is no loop " + loop);
  const std::uint32_t line = test.columns->line;
  const auto rows = std::find_if(around.loops.rbegin(), around.loops.rend(),
                                 [](const Loop* each) { return each->kind != LoopKind::Let; });
  if (test.columns->kind != LoopKind::Sequential || rows == around.loops.rend() ||
      (*rows)->kind != LoopKind::Sequential)
    refuse("loop " + loop + " is not a counted loop directly inside another", line);
  if (std::ranges::count(around.loops, LoopKind::Parallel, &Loop::kind) != 0)
    refuse("loop " + loop + " is inside a parallel loop", line);
  test.rows = *rows;
  test.pairVariables = variablesOf(around.inside(*test.columns).loops, tree);

  ConditionChooser chooser(tree, around, test);
  if (!chooser.dividePath()) refuse("the bounds of " + loop + " cannot be computed ahead", line);
  chooser.choose();
  if (test.conditions.empty())
    refuse("no test that can be made ahead decides all that " + loop + " does", line);
  const auto hasUnitSteps = [](const Constraints& bounds, const std::string& counter) {
    return std::ranges::all_of(bounds, [&](auto& b) { return std::abs(b.factorOf(counter)) <= 1; });
  };
  if (!hasUnitSteps(test.rows->bounds, test.rows->counter) || !hasUnitSteps(test.domain, loop) ||
      !hasUnitSteps(test.domain, test.rows->counter))
    refuse("the bounds of " + test.rows->counter + " and " + loop + " hold multiples of them",
           line);
  return test;
}

} // namespace loopswap
