#include "passes/transform/forward_recurrences.h"

#include "passes/analysis/index_forms.h"
#include "passes/transform/loop_editing.h"
#include "passes/tree/lanes.h"
#include "passes/tree/reduction.h"

#include <algorithm>

namespace loopswap {
namespace {

constexpr std::int64_t longestDelay = 8;

Expr replaceLoads(const Expr& root, const Access& cell, const Expr& value) {
  return rewriteExpr(root, [&](const Expr& expr) {
    return expr->op == Op::Load && sameAccess(expr->access, cell) ? value : expr;
  });
}

/// The statements of one innermost loop, as its recurrences are removed one by one.
class Forwarder {
public:
  Forwarder(const Loop& loop, const Tree& tree) : counter_(loop.counter), tree_(tree) {
    for (const NodePtr& node : loop.body) {
      statements_.push_back(*node->statement());
      ++writes_[node->statement()->target.array];
    }
  }

  /// How many first iterations `body` is not right for; 0 unless every recurrence could be removed.
  std::int64_t forwardAll() {
    for (std::int64_t delay = 0; delay <= longestDelay; ++delay) {
      std::vector<std::pair<std::size_t, Expr>> ready;
      bool anyCarried = false;
      for (std::size_t index = 0; index < statements_.size(); ++index) {
        if (!isCarried(index)) continue;
        anyCarried = true;
        if (Expr value = recomputable(index)) ready.emplace_back(index, std::move(value));
      }
      if (ready.empty()) return anyCarried ? 0 : delay;
      for (const auto& [index, value] : ready) forward(index, value);
    }
    return 0;
  }

  [[nodiscard]] Body body() const {
    Body nodes;
    for (const Statement& statement : statements_) nodes.push_back(makeNode(statement));
    return nodes;
  }

private:
  /// Whether the statement writes a variable that the next iteration reads, other than to reduce.
  [[nodiscard]] bool isCarried(std::size_t index) const {
    const Statement& writer = statements_[index];
    if (!isScalarVariable(tree_.array(writer.target.array)) ||
        usesVariable(writer.target, counter_))
      return false;
    const std::size_t readers = matchReduction(writer) ? index : index + 1;
    return std::any_of(statements_.begin(), statements_.begin() + static_cast<long>(readers),
                       [&](const Statement& reader) {
                         return std::ranges::any_of(readsOf(reader), [&](const Access* read) {
                           return read->array == writer.target.array;
                         });
                       });
  }

  [[nodiscard]] bool isSoleWriter(const Statement& statement) const {
    return !statement.predicate && writes_.at(statement.target.array) == 1 &&
           isScalarVariable(tree_.array(statement.target.array));
  }

  [[nodiscard]] bool mayChange(const std::string& array) const {
    return std::ranges::any_of(
        writes_, [&](const auto& written) { return tree_.mayOverlap(array, written.first); });
  }

  /// The statement's value from nothing that the loop changes; null if there is no such form.
  [[nodiscard]] Expr recomputable(std::size_t index) const {
    if (!isSoleWriter(statements_[index])) return nullptr;
    Expr value = statements_[index].value;
    for (std::size_t earlier = index; earlier-- > 0;)
      if (isSoleWriter(statements_[earlier]))
        value = replaceLoads(value, statements_[earlier].target, statements_[earlier].value);
    bool stable = true;
    forEachExpr(value, [&](const Expr& expr) {
      stable &= expr->op != Op::Call && (expr->op != Op::Load || !mayChange(expr->access.array));
    });
    return stable ? value : nullptr;
  }

  void forward(std::size_t index, const Expr& value) {
    const Body shifted =
        substitute({makeNode(Statement{.value = value})}, counter_, Affine::of(counter_) - 1);
    const Expr& previous = shifted.front()->statement()->value;
    const Access cell = statements_[index].target;
    for (std::size_t reader = 0; reader <= index; ++reader) {
      Statement& statement = statements_[reader];
      for (Expr* expr : {&statement.value, &statement.predicate, &statement.target.indirect})
        *expr = replaceLoads(*expr, cell, previous);
    }
  }

  std::string counter_;
  const Tree& tree_;
  std::vector<Statement> statements_;
  std::map<std::string, int> writes_;
};

Body forwardIn(const Body& body, const Tree& tree, NameSupply& names) {
  Body result;
  for (const NodePtr& node : body) {
    const Loop* loop = node->loop();
    const bool plain = loop != nullptr && loop->kind == LoopKind::Sequential &&
                       std::ranges::all_of(loop->body, [](auto& n) { return !!n->statement(); });
    const std::optional<Affine> first = plain ? soleBound(*loop, 1) : std::nullopt;
    if (!first) {
      result.push_back(withBody(node, forwardIn(bodyOf(*node), tree, names)));
      continue;
    }
    Forwarder forwarder(*loop, tree);
    const std::int64_t delay = forwarder.forwardAll();
    if (delay == 0) {
      result.push_back(node);
      continue;
    }
    const Affine steady = Affine::of(loop->counter) - *first - delay;
    Loop start = *loop;
    start.bounds.push_back(negated(steady));
    const std::string name = names.fresh(loop->counter + ".f");
    result.push_back(makeNode(reindexed(start, name, Affine::of(name))));
    Constraints bounds = loop->bounds;
    std::ranges::replace(bounds, steady + delay, steady);
    result.push_back(loopLike(*loop, bounds, forwarder.body()));
  }
  return result;
}

} // namespace

Tree forwardRecurrences(const Tree& tree) {
  NameSupply names(tree);
  Tree result = tree;
  result.body = forwardIn(tree.body, tree, names);
  int next = 0;
  if (result.body != tree.body)
    result.body =
        rewriteStatements(result.body, [&](Statement& statement) { statement.id = next++; });
  return result;
}

} // namespace loopswap
