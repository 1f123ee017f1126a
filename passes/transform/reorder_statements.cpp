#include "passes/transform/loop_dependences.h"
#include "passes/transform/loop_editing.h"
#include "passes/transform/name_supply.h"
#include "passes/transform/new_variables.h"
#include "passes/transform/variables.h"

#include <algorithm>
#include <ranges>

namespace loopswap {
namespace {

/// Changes the first loop of that name, which is the one that `pathTo` finds.
Body withLoopBody(Body body, const std::string& counter, const Body& statements) {
  for (NodePtr& node : body) {
    const bool isTheLoop = node->loop() != nullptr && node->loop()->counter == counter;
    if (!isTheLoop && !containsLoop(bodyOf(*node), counter)) continue;
    node =
        withBody(node, isTheLoop ? statements : withLoopBody(bodyOf(*node), counter, statements));
    break;
  }
  return body;
}

class Reorderer {
public:
  Reorderer(Tree tree, std::string counter) : tree_(std::move(tree)), counter_(std::move(counter)) {
    analyse();
  }

  Tree run() && {
    const auto runsBackwards = [](const Dependence& each) { return each.source >= each.sink; };
    if (std::ranges::none_of(dependences_, runsBackwards))
      refuse("the statements of " + counter_ + " are in order already", line_);
    std::optional<Body> order = topologicalOrder();
    if (!order) {
      setBody(withEarlyLoads());
      analyse();
      order = topologicalOrder();
    }
    if (!order) refuse("the dependences in " + counter_ + " form a cycle", line_);
    setBody(*order);
    return std::move(tree_);
  }

private:
  void setBody(const Body& statements) {
    tree_.body = renumbered(withLoopBody(tree_.body, counter_, statements));
  }

  void analyse() {
    forEachLoop(pathTo(tree_.body, counter_), {}, [&](const Loop& loop, const Cursor& outside) {
      if (loop.counter != counter_) return;
      line_ = loop.line;
      statements_ = loop.body;
      around_.clear();
      for (const Loop* each : outside.loops) around_.push_back(Affine::of(each->counter));
      around_.push_back(Affine::of(counter_));
      if (loop.kind != LoopKind::Sequential)
        refuse("the trip count of " + counter_ + " depends on data", line_);
    });
    if (!std::ranges::all_of(statements_, [](const NodePtr& node) { return node->statement(); }))
      refuse("loop " + counter_ + " holds more than statements", line_);
    dependences_ = dependencesWithin(tree_, counter_);
    std::erase_if(dependences_, std::not_fn(constrainsLanes));
  }

  /// Each source comes before its sink, and otherwise the order stays. Nothing if there is a cycle.
  [[nodiscard]] std::optional<Body> topologicalOrder() const {
    std::multimap<int, int> sourcesOf;
    for (const Dependence& each : dependences_) sourcesOf.emplace(each.sink, each.source);
    Body order;
    for (Body waiting = statements_; !waiting.empty();) {
      const auto next = std::ranges::find_if(
          waiting, [&](const NodePtr& node) { return !sourcesOf.contains(node->statement()->id); });
      if (next == waiting.end()) return std::nullopt;
      const int id = order.emplace_back(*next)->statement()->id;
      std::erase_if(sourcesOf, [&](const auto& edge) { return edge.second == id; });
      waiting.erase(next);
    }
    return order;
  }

  /// Node splitting: a load that a later iteration overwrites gets a statement of its own, which
  /// need not wait for the other operands.
  Body withEarlyLoads() {
    std::set<std::pair<int, std::string>> overwritten;
    for (const Dependence& each : dependences_)
      if (!each.sourceWrites && each.source > each.sink)
        overwritten.emplace(each.source, each.array);
    NameSupply names(tree_);
    Body body;
    for (const NodePtr& node : statements_) {
      Statement statement = *node->statement();
      const auto ahead = [&](const Expr& value, const Expr& predicate) {
        const Access early = declareVariable(tree_, names.fresh("early"), value->type, around_);
        body.push_back(assignment(early, value, statement.line, predicate));
        return makeLoad(early);
      };
      const auto split = [&](const Expr& root, const Expr& predicate) {
        return rewriteExpr(root, [&](const Expr& expr) {
          const bool isOverwritten =
              expr->op == Op::Load && overwritten.contains({statement.id, expr->access.array});
          return isOverwritten ? ahead(expr, predicate) : expr;
        });
      };
      // In fast mode, a predicate that is computed twice could come out otherwise each time.
      if (statement.predicate &&
          std::ranges::count(std::views::keys(overwritten), statement.id) > 0)
        statement.predicate = ahead(split(statement.predicate, nullptr), nullptr);
      statement.value = split(statement.value, statement.predicate);
      body.push_back(makeNode(std::move(statement)));
    }
    return body;
  }

  Tree tree_;
  std::string counter_;
  std::uint32_t line_ = 0;
  Body statements_;
  std::vector<Affine> around_;
  std::vector<Dependence> dependences_;
};

} // namespace

Tree reorderStatements(const Tree& tree, const std::string& loop) {
  if (!containsLoop(tree.body, loop)) refuse("there is no loop " + loop);
  return Reorderer(tree, loop).run();
}

} // namespace loopswap
