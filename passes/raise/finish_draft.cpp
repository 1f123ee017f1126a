#include "passes/raise/draft.h"
#include "passes/tree/walk.h"

#include <algorithm>

namespace loopswap::raising {
namespace {

using Counters = std::vector<std::string>;

/// Items that run in several pieces are repeated in each.
Body guardedBody(const std::vector<DraftItem>& items) {
  Body body;
  for (auto item = items.begin(); item != items.end();) {
    const Pieces& where = item->where;
    Body run;
    for (; item != items.end() && item->where == where; ++item) {
      std::optional<Loop> loop = item->loop;
      if (loop) loop->body = guardedBody(item->body);
      run.push_back(loop ? makeNode(std::move(*loop)) : makeNode(item->statement));
    }
    if (where == everywhere()) {
      body.insert(body.end(), run.begin(), run.end());
      continue;
    }
    for (const Constraints& piece : where)
      body.push_back(makeNode(Guarded{Facts().essential(piece), run}));
  }
  return body;
}

class Finisher {
public:
  explicit Finisher(Draft draft) : draft_(std::move(draft)), tree_(draft_.tree) {}

  Tree finish() {
    findScopes(draft_.items);
    forEachExpr(tree_.exit, [this](const Expr& expr) { noteLoad(*expr); });
    declareLocals();
    const auto scoped = [this](const Access& access) { return withScope(access); };
    tree_.body = numbered(rewriteAccesses(guardedBody(draft_.items), scoped));
    tree_.exit = rewriteAccesses(tree_.exit, scoped);
    return std::move(tree_);
  }

private:
  struct Usage {
    Counters scope; ///< The loops around every access.
    Type type = Type::I8;
    std::string name;
  };

  void note(const Access& access) {
    const auto [found, isFirst] =
        usages_.try_emplace(access.array, Usage{around_, access.type, access.array});
    if (isFirst && isVariable(access))
      found->second.name = draft_.names.unique(draft_.variableHints[numberOf(access)], "t");
    Counters& scope = found->second.scope;
    scope.erase(std::ranges::mismatch(scope, around_).in1, scope.end());
  }

  void noteLoad(const ExprNode& node) {
    if (node.op == Op::Load) note(node.access);
  }

  void findScopes(const std::vector<DraftItem>& items) {
    for (const DraftItem& item : items) {
      if (!item.loop) {
        forEachExpr(item.statement, [this](const Expr& expr) { noteLoad(*expr); });
        note(item.statement.target);
        continue;
      }
      if (item.loop->kind == LoopKind::Let) note(item.loop->control);
      around_.push_back(item.loop->counter);
      findScopes(item.body);
      around_.pop_back();
    }
  }

  void declareLocals() {
    std::erase_if(tree_.arrays,
                  [this](const auto& named) { return !usages_.contains(named.first); });
    std::erase_if(tree_.distinct, [this](const auto& pair) {
      return !usages_.contains(pair.first) || !usages_.contains(pair.second);
    });
    for (auto& [key, usage] : usages_) {
      const Array variable{.storage = Storage::Local, .bytes = bytesOf(usage.type)};
      const auto [found, isScalar] = tree_.arrays.try_emplace(usage.name, variable);
      Array& array = found->second;
      Counters& scope = usage.scope;
      if (!isScalar) {
        // An array keeps its contents from one iteration to the next unless its life ends there.
        const auto start = std::ranges::find(scope, draft_.lifetimes[key]);
        scope.erase(start == scope.end() ? scope.begin() : start + 1, scope.end());
      }
      array.strides.insert(array.strides.begin(), scope.size(), 0);
    }
  }

  [[nodiscard]] Access withScope(const Access& access) const {
    const Usage& usage = usages_.at(access.array);
    Access scoped{.array = usage.name, .type = access.type, .indirect = access.indirect};
    for (const std::string& counter : usage.scope) scoped.subscripts.push_back(Affine::of(counter));
    for (const Affine& subscript : access.subscripts) scoped.subscripts.push_back(subscript);
    return scoped;
  }

  Loop numbered(Loop loop) {
    if (!counters_.insert(loop.counter).second) {
      const std::string repeated = loop.counter;
      loop.counter = draft_.names.counter(repeated);
      const Affine renamed = Affine::of(loop.counter);
      loop.bounds = substitute(loop.bounds, repeated, renamed);
      loop.control.subscripts = substitute(loop.control.subscripts, repeated, renamed);
      loop.body = substitute(loop.body, repeated, renamed);
    }
    around_.push_back(loop.counter);
    loop.body = numbered(loop.body);
    around_.pop_back();
    return loop;
  }

  Body numbered(Body body) {
    for (NodePtr& node : body) {
      if (const Loop* loop = node->loop()) {
        node = makeNode(numbered(*loop));
      } else if (const Guarded* guarded = node->guarded()) {
        node = withBody(node, numbered(guarded->body));
      } else {
        Statement statement = *node->statement();
        statement.id = statements_++;
        for (const std::string& counter : around_)
          statement.instance.push_back(Affine::of(counter));
        node = makeNode(std::move(statement));
      }
    }
    return body;
  }

  Draft draft_;
  Tree tree_;
  std::map<std::string, Usage> usages_;
  Counters around_;
  std::set<std::string> counters_;
  int statements_ = 0;
};

} // namespace

Tree finishDraft(Draft draft) { return Finisher(std::move(draft)).finish(); }

} // namespace loopswap::raising
