#include "passes/raise/draft.h"
#include "passes/tree/walk.h"

#include <algorithm>

namespace loopswap::raising {
namespace {

bool hasEffect(const Statement& statement) {
  bool found = !isVariable(statement.target);
  forEachExpr(statement.value, [&](const Expr& expr) { found = found || setsErrno(*expr); });
  return found;
}

class Liveness {
public:
  explicit Liveness(Draft& draft) : writers_(draft.variableHints.size()) {
    collect(draft.items, nullptr);
    forEachExpr(draft.tree.exit, [this](const Expr& expr) { noteUse(*expr); });
    while (!pending_.empty()) {
      const DraftItem* item = pending_.back();
      pending_.pop_back();
      noteUses(*item);
    }
  }

  void sweep(std::vector<DraftItem>& items) const {
    std::vector<DraftItem> kept;
    for (DraftItem& item : items) {
      const bool live = live_.contains(&item);
      sweep(item.body);
      if (live) {
        kept.push_back(std::move(item));
        continue;
      }
      // Only a Let whose counter is unused can be dead around live items.
      for (DraftItem& inner : item.body) {
        inner.where = Facts().intersection(item.where, inner.where);
        kept.push_back(std::move(inner));
      }
    }
    items = std::move(kept);
  }

private:
  static bool isLet(const DraftItem& item) { return item.loop && item.loop->kind == LoopKind::Let; }

  void collect(const std::vector<DraftItem>& items, const DraftItem* parent) {
    for (const DraftItem& item : items) {
      parents_[&item] = parent;
      if (isLet(item)) lets_[item.loop->counter] = &item;
      if (!item.loop && isVariable(item.statement.target))
        writers_[numberOf(item.statement.target)].push_back(&item);
      // A While may never end, which is an effect too.
      if (item.loop ? item.loop->kind == LoopKind::While : hasEffect(item.statement)) mark(&item);
      collect(item.body, &item);
    }
  }

  void mark(const DraftItem* item) {
    if (live_.insert(item).second) pending_.push_back(item);
  }

  void noteUse(const std::vector<Affine>& list) {
    for (const Affine& affine : list)
      for (const Affine::Term& term : affine.terms())
        if (const auto let = lets_.find(term.variable()); let != lets_.end()) mark(let->second);
  }

  void noteUse(const Access& access) {
    noteUse(access.subscripts);
    if (!isVariable(access)) return;
    for (const DraftItem* writer : writers_[numberOf(access)]) mark(writer);
  }

  void noteUse(const ExprNode& node) {
    if (node.op == Op::Load) noteUse(node.access);
    if (node.op == Op::Index) noteUse({node.index});
  }

  void noteUses(const DraftItem& item) {
    for (const DraftItem* around = &item; around != nullptr; around = parents_[around]) {
      for (const Constraints& piece : around->where) noteUse(piece);
      if (around == &item || isLet(*around)) continue;
      mark(around);
      break;
    }
    if (item.loop) {
      noteUse(item.loop->bounds);
      noteUse(item.loop->control);
    } else {
      noteUse(item.statement.target.subscripts);
      forEachExpr(item.statement, [this](const Expr& expr) { noteUse(*expr); });
    }
  }

  std::vector<std::vector<const DraftItem*>> writers_;
  std::map<const DraftItem*, const DraftItem*> parents_;
  std::map<std::string, const DraftItem*> lets_;
  std::set<const DraftItem*> live_;
  std::vector<const DraftItem*> pending_;
};

} // namespace

void removeDeadCode(Draft& draft) { Liveness(draft).sweep(draft.items); }

} // namespace loopswap::raising
