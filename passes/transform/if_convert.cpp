#include "passes/analysis/index_forms.h"
#include "passes/analysis/speculation.h"
#include "passes/transform/loop_editing.h"
#include "passes/transform/name_supply.h"
#include "passes/transform/new_variables.h"
#include "passes/transform/variables.h"
#include "passes/tree/lanes.h"

#include <algorithm>

namespace loopswap {
namespace {

/// Whether the variable is only a subscript of locals, where it tells no two cells apart.
bool onlyScopesLocals(const Body& body, const std::string& counter, const Tree& tree) {
  bool only = true;
  const auto check = [&](const Access& access) {
    const Array& array = tree.array(access.array);
    only &= !byteOffsetOf(access, array).uses(counter) &&
            (array.storage == Storage::Local || !usesVariable(access, counter));
  };
  const auto usesIt = [&](const Affine& affine) { return affine.uses(counter); };
  forEachNode(body, [&](const NodePtr& node) {
    if (const Loop* loop = node->loop()) only &= std::ranges::none_of(loop->bounds, usesIt);
    if (const Guarded* guard = node->guarded())
      only &= std::ranges::none_of(guard->conditions, usesIt);
    if (node->statement() == nullptr) return;
    check(node->statement()->target);
    forEachExpr(*node->statement(), [&](const Expr& expr) {
      only &= !expr->index.uses(counter);
      if (expr->op == Op::Load) check(expr->access);
    });
  });
  return only;
}

class IfConverter {
public:
  IfConverter(const Tree& tree, const std::vector<std::string>& flags)
      : tree_(tree), names_(tree), flags_(flags) {}

  Tree run() && {
    tree_.body = renumbered(convert(Body(tree_.body), {}, {}));
    return std::move(tree_);
  }

private:
  /// What the innermost flag around a statement says.
  struct Condition {
    Expr holds; ///< With the flags further out. Null outside all flags.
    /// The locals that exist only under this flag.
    std::set<std::string> ownLocals;
  };

  /// `around` are the counters that remain.
  Body convert(const Body& body, const std::vector<Affine>& around, const Condition& active) {
    Body result;
    for (std::size_t index = 0; index < body.size(); ++index) {
      const NodePtr& node = body[index];
      const Loop* loop = node->loop();
      const Statement* previous = index > 0 ? body[index - 1]->statement() : nullptr;
      if (loop != nullptr && std::ranges::count(flags_, loop->counter) != 0) {
        append(result, convertFlag(*loop, previous, around, active));
      } else if (node->statement() != nullptr && active.holds) {
        append(result, predicated(*node->statement(), around, active));
      } else {
        if (loop != nullptr && active.holds && !isCounted(*loop))
          refuse("the trip count of " + loop->counter + " depends on data", loop->line);
        std::vector<Affine> inside = around;
        if (loop != nullptr) inside.push_back(Affine::of(loop->counter));
        result.push_back(withBody(node, convert(bodyOf(*node), inside, active)));
      }
    }
    return result;
  }

  /// The condition that the statement before a flag has made its value from, if it can be tested
  /// again anywhere under the flag; or null. Statements near the flag often have that predicate,
  /// and can share loads with those under it only if it is the same expression.
  [[nodiscard]] Expr sourceOf(const Loop& flag, const Statement* previous) const {
    if (previous == nullptr || previous->predicate || !sameAccess(previous->target, flag.control) ||
        previous->value->op != Op::ZExt)
      return nullptr;
    const Expr& source = previous->value->operands.front();
    bool isSteady = source->type == Type::I1 && isHarmless(source, tree_);
    forEachStatement(flag.body, {}, [&](const Statement& statement, const Cursor&) {
      forEachExpr(source, [&](const Expr& expr) {
        isSteady &= expr->access.array != statement.target.array &&
                    expr->access.array != flag.control.array;
      });
    });
    return isSteady ? source : nullptr;
  }

  Body convertFlag(const Loop& flag, const Statement* previous, const std::vector<Affine>& around,
                   const Condition& active) {
    if (!isFlag(flag, tree_)) refuse(flag.counter + " is not a condition", flag.line);
    const Guarded& guard = *flag.body.front()->guarded();
    Body result;
    Condition inside{active.holds ? nullptr : sourceOf(flag, previous)};
    if (!inside.holds) {
      const Expr value = makeLoad(flag.control);
      const Expr holds = makeOperation(Op::SLt, Type::I1, {makeConstant(value->type, 0), value});
      const Access taken =
          declareVariable(tree_, names_.fresh(flag.counter + ".on"), Type::I1, around);
      result = {assignment(taken, active.holds ? bothOf(active.holds, holds) : holds, flag.line)};
      inside.holds = makeLoad(taken);
    }
    forEachNode(guard.body, [&](const NodePtr& node) {
      if (node->statement() != nullptr && usesVariable(node->statement()->target, flag.counter))
        inside.ownLocals.insert(node->statement()->target.array);
    });
    append(result, convert(substitute(guard.body, flag.counter, 0), around, inside));
    return result;
  }

  Body predicated(Statement statement, const std::vector<Affine>& around, const Condition& active) {
    // Nothing reads a variable of the condition's own scope unless the condition holds.
    const bool goesUnnoticed = active.ownLocals.contains(statement.target.array) &&
                               isScalarVariable(tree_.array(statement.target.array)) &&
                               !statement.target.indirect && isHarmless(statement.value, tree_);
    Body result;
    if (!statement.predicate) {
      statement.predicate = goesUnnoticed ? nullptr : active.holds;
    } else if (!isHarmless(statement.predicate, tree_)) {
      const Access both = declareVariable(tree_, names_.fresh("both"), Type::I1, around);
      result = {assignment(both, makeConstant(Type::I1, 0), statement.line),
                assignment(both, statement.predicate, statement.line, active.holds)};
      statement.predicate = makeLoad(both);
    } else {
      statement.predicate = bothOf(active.holds, statement.predicate);
    }
    result.push_back(makeNode(std::move(statement)));
    return result;
  }

  Tree tree_;
  NameSupply names_;
  const std::vector<std::string>& flags_;
};

} // namespace

bool isFlag(const Loop& loop, const Tree& tree) {
  const Guarded* guard = loop.body.size() == 1 ? loop.body.front()->guarded() : nullptr;
  return loop.kind == LoopKind::Let && loop.control.type != Type::I1 && guard != nullptr &&
         guard->conditions == Constraints{Affine::of(loop.counter) - 1} &&
         onlyScopesLocals(guard->body, loop.counter, tree);
}

Tree ifConvert(const Tree& tree, const std::vector<std::string>& flags) {
  for (const std::string& flag : flags)
    if (!containsLoop(tree.body, flag)) refuse("there is no loop " + flag);
  return IfConverter(tree, flags).run();
}

} // namespace loopswap
