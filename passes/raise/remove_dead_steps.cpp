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
    collect(draft.steps, nullptr);
    forEachExpr(draft.tree.exit, [this](const Expr& expr) { noteUse(*expr); });
    while (!pending_.empty()) {
      const Step* step = pending_.back();
      pending_.pop_back();
      noteUses(*step);
    }
  }

  void sweep(std::vector<Step>& steps) const {
    std::vector<Step> kept;
    for (Step& step : steps) {
      const bool live = live_.contains(&step);
      sweep(step.body);
      if (live) {
        kept.push_back(std::move(step));
        continue;
      }
      // Only a Let whose counter is unused can be dead around live steps.
      for (Step& inner : step.body) {
        inner.where = Facts().intersection(step.where, inner.where);
        kept.push_back(std::move(inner));
      }
    }
    steps = std::move(kept);
  }

private:
  static bool isLet(const Step& step) { return step.loop && step.loop->kind == LoopKind::Let; }

  void collect(const std::vector<Step>& steps, const Step* parent) {
    for (const Step& step : steps) {
      parents_[&step] = parent;
      if (isLet(step)) lets_[step.loop->counter] = &step;
      if (!step.loop && isVariable(step.statement.target))
        writers_[numberOf(step.statement.target)].push_back(&step);
      // A While may never end, which is an effect too.
      if (step.loop ? step.loop->kind == LoopKind::While : hasEffect(step.statement)) mark(&step);
      collect(step.body, &step);
    }
  }

  void mark(const Step* step) {
    if (live_.insert(step).second) pending_.push_back(step);
  }

  void noteUse(const std::vector<Affine>& list) {
    for (const Affine& affine : list)
      for (const Affine::Term& term : affine.terms())
        if (const auto let = lets_.find(term.variable); let != lets_.end()) mark(let->second);
  }

  void noteUse(const Access& access) {
    noteUse(access.subscripts);
    if (!isVariable(access)) return;
    for (const Step* writer : writers_[numberOf(access)]) mark(writer);
  }

  void noteUse(const ExprNode& node) {
    if (node.op == Op::Load) noteUse(node.access);
    if (node.op == Op::Index) noteUse({node.index});
  }

  void noteUses(const Step& step) {
    for (const Step* around = &step; around != nullptr; around = parents_[around]) {
      for (const Constraints& piece : around->where) noteUse(piece);
      if (around == &step || isLet(*around)) continue;
      mark(around);
      break;
    }
    if (step.loop) {
      noteUse(step.loop->bounds);
      noteUse(step.loop->control);
    } else {
      noteUse(step.statement.target.subscripts);
      forEachExpr(step.statement, [this](const Expr& expr) { noteUse(*expr); });
    }
  }

  std::vector<std::vector<const Step*>> writers_;
  std::map<const Step*, const Step*> parents_;
  std::map<std::string, const Step*> lets_;
  std::set<const Step*> live_;
  std::vector<const Step*> pending_;
};

} // namespace

void removeDeadSteps(Draft& draft) { Liveness(draft).sweep(draft.steps); }

} // namespace loopswap::raising
