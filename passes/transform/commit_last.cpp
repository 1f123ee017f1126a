#include "passes/analysis/speculation.h"
#include "passes/transform/loop_dependences.h"
#include "passes/transform/loop_editing.h"
#include "passes/transform/name_supply.h"
#include "passes/transform/new_variables.h"
#include "passes/transform/variables.h"
#include "passes/tree/lanes.h"

#include <algorithm>
#include <utility>

namespace loopswap {
namespace {

/// The statements that lanes would reorder, and all that must follow those.
std::set<int> orderedStatementsOf(const Tree& tree, const std::string& counter) {
  std::set<int> ordered;
  std::set<std::pair<int, int>> edges;
  for (const Dependence& dependence : dependencesWithin(tree, counter)) {
    edges.emplace(dependence.source, dependence.sink);
    if (dependence.source >= dependence.sink && constrainsLanes(dependence))
      ordered.insert({dependence.source, dependence.sink});
  }
  for (std::vector<int> waiting(ordered.begin(), ordered.end()); !waiting.empty();) {
    const int source = waiting.back();
    waiting.pop_back();
    for (auto edge = edges.lower_bound({source, -1}); edge != edges.end() && edge->first == source;
         ++edge)
      if (ordered.insert(edge->second).second) waiting.push_back(edge->second);
  }
  return ordered;
}

/// Integer arithmetic, mostly on addresses, costs less to repeat than to pass through memory.
bool isCostly(const Expr& root) {
  bool costly = false;
  forEachExpr(root, [&](const Expr& expr) {
    costly |= isIntegerDivision(expr->op) ||
              std::ranges::any_of(expr->operands, [](const Expr& x) { return isFloat(x->type); });
  });
  return costly;
}

class Committer {
public:
  Committer(const Tree& tree, std::string counter)
      : result_{.tree = tree}, names_(tree), counter_(std::move(counter)),
        ordered_(orderedStatementsOf(tree, counter_)) {
    forEachStatement(pathTo(tree.body, counter_), {}, [&](const Statement& each, const Cursor& at) {
      if (ordered_.contains(each.id)) orderedTargets_.insert(each.target.array);
      around_.clear();
      for (const Loop* loop : at.loops) around_.push_back(Affine::of(loop->counter));
    });
  }

  CommittedLast run() && {
    if (ordered_.empty()) refuse("no statement in " + counter_ + " has to stay in order");
    result_.tree.body = renumbered(rewrite(Body(result_.tree.body)));
    return std::move(result_);
  }

private:
  struct Parts {
    Body computing;
    Body committing;
    /// What the committing part reads in place of each variable of the computing part.
    std::vector<std::pair<Access, Access>> handedOver;
  };

  Body rewrite(const Body& body) {
    Body result;
    for (const NodePtr& node : body) {
      const Loop* loop = node->loop();
      if (loop == nullptr || loop->counter != counter_) {
        result.push_back(withBody(node, rewrite(bodyOf(*node))));
        continue;
      }
      if (loop->kind != LoopKind::Sequential)
        refuse("the trip count of " + counter_ + " depends on data", loop->line);
      Parts parts = divide(loop->body);
      if (parts.computing.empty())
        refuse("all of " + counter_ + " has to stay in order", loop->line);
      result_.cut = parts.computing.size();
      append(parts.computing, parts.committing);
      result.push_back(withBody(node, std::move(parts.computing)));
    }
    return result;
  }

  Parts divide(const Body& body) {
    Parts parts;
    for (const NodePtr& node : body) {
      if (node->loop() != nullptr)
        refuse("loop " + counter_ + " holds another", node->loop()->line);
      if (const Statement* statement = node->statement()) {
        const bool isOrdered = ordered_.contains(statement->id);
        NodePtr placed = isOrdered ? withoutFreeParts(*statement, parts) : node;
        (isOrdered ? parts.committing : parts.computing).push_back(std::move(placed));
        continue;
      }
      Parts inner = divide(bodyOf(*node));
      if (!inner.computing.empty()) parts.computing.push_back(withBody(node, inner.computing));
      if (!inner.committing.empty()) parts.committing.push_back(withBody(node, inner.committing));
    }
    return parts;
  }

  /// Whether it reads nothing that an ordered statement writes.
  [[nodiscard]] bool isFree(const Expr& root) const {
    bool free = true;
    forEachExpr(root, [&](const Expr& expr) {
      free &=
          expr->op != Op::Load || std::ranges::none_of(orderedTargets_, [&](const auto& target) {
            return result_.tree.mayOverlap(expr->access.array, target);
          });
    });
    return free;
  }

  Access compute(const Expr& value, const Expr& predicate, std::uint32_t line, Parts& parts) {
    Access part = declareVariable(result_.tree, names_.fresh("part"), value->type, around_);
    parts.computing.push_back(assignment(part, value, line, predicate));
    return part;
  }

  /// Once the loop is cut, what crosses the cut lives in memory. Only a copy does, made in every
  /// lane, so that the variable itself can stay in a register.
  Expr handOver(const Access& variable, std::uint32_t line, Parts& parts) {
    for (const auto& [known, copy] : parts.handedOver)
      if (sameAccess(known, variable)) return makeLoad(copy);
    const Access copy = compute(makeLoad(variable), nullptr, line, parts);
    parts.handedOver.emplace_back(variable, copy);
    return makeLoad(copy);
  }

  /// Computes the largest free parts of an ordered statement ahead, in variables of their own.
  NodePtr withoutFreeParts(Statement statement, Parts& parts) {
    const bool knowsPredicate = isFree(statement.predicate);
    const std::uint32_t line = statement.line;
    Expr condition;
    std::map<Expr, Expr> replaced;
    std::function<Expr(const Expr&)> extract;
    const auto replacementOf = [&](const Expr& expr) {
      const bool harmless = isHarmless(expr, result_.tree);
      if (expr->op == Op::Load) {
        const bool isOwn = harmless && usesVariable(expr->access, counter_) && isFree(expr);
        return isOwn ? handOver(expr->access, line, parts) : expr;
      }
      if (isCostly(expr) && isFree(expr)) {
        if (!condition || harmless) return makeLoad(compute(expr, nullptr, line, parts));
        if (knowsPredicate) return handOver(compute(expr, condition, line, parts), line, parts);
      }
      ExprNode node = *expr;
      std::ranges::transform(node.operands, node.operands.begin(), extract);
      return makeExpr(std::move(node));
    };
    extract = [&](const Expr& expr) {
      if (expr && !replaced.contains(expr)) replaced.emplace(expr, replacementOf(expr));
      return expr ? replaced.at(expr) : nullptr;
    };
    const Expr predicate = extract(statement.predicate);
    condition = std::exchange(statement.predicate, predicate);
    statement.value = extract(statement.value);
    return makeNode(std::move(statement));
  }

  CommittedLast result_;
  NameSupply names_;
  std::string counter_;
  std::set<int> ordered_;
  std::set<std::string> orderedTargets_;
  std::vector<Affine> around_;
};

} // namespace

CommittedLast commitLast(const Tree& tree, const std::string& loop) {
  if (!containsLoop(tree.body, loop)) refuse("there is no loop " + loop);
  return Committer(tree, loop).run();
}

} // namespace loopswap
