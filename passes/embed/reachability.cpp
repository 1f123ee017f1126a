#include "passes/embed/reachability.h"

namespace loopswap::embed {

using namespace llvm;

ReachCondition Reachability::of(BasicBlock& block) {
  if (const auto found = known_.find(&block); found != known_.end()) return found->second;
  const ReachCondition reach = compute(block);
  return known_[&block] = reach;
}

ReachCondition Reachability::compute(BasicBlock& block) {
  IRBuilderBase& builder = evaluator_.builder();
  if (block.isEntryBlock()) return {builder.getTrue(), builder.getTrue(), true};
  BasicBlock& dominator = *analyses_.dominators.getNode(&block)->getIDom()->getBlock();
  const ReachCondition before = of(dominator);
  if (alwaysFollows(dominator, block)) return before;

  const std::optional<Evaluated> taken = takesEdge(dominator, block);
  if (!taken) return {builder.getFalse(), before.possible, false};
  Value* certain = builder.CreateAnd(before.certain, builder.CreateAnd(taken->valid, taken->value));
  if (!firstChoiceIsFinal(dominator, block, *taken)) return {certain, before.possible, false};
  Value* maybeTaken = builder.CreateOr(taken->value, builder.CreateNot(taken->valid));
  return {certain, builder.CreateAnd(before.possible, maybeTaken), before.decided};
}

/// Whether every path from `from` gets to `to` before a loop around both goes on or ends.
bool Reachability::alwaysFollows(BasicBlock& from, BasicBlock& to) {
  SmallPtrSet<BasicBlock*, 16> seen = {&to};
  SmallVector<BasicBlock*> pending(successors(&from));
  while (!pending.empty()) {
    BasicBlock* block = pending.pop_back_val();
    if (!seen.insert(block).second) continue;
    if (succ_empty(block)) return false;
    if (const Loop* loop = analyses_.loops.getLoopFor(block); loop && loop->getHeader() == block)
      if (loop->contains(&to) || !analyses_.ends(*loop)) return false;
    append_range(pending, successors(block));
  }
  return true;
}

std::optional<Evaluated> Reachability::takesEdge(BasicBlock& from, BasicBlock& to) {
  if (to.getSinglePredecessor() != &from) return std::nullopt;
  IRBuilderBase& builder = evaluator_.builder();
  Instruction* jump = from.getTerminator();
  if (auto* branch = dyn_cast<BranchInst>(jump)) {
    std::optional<Evaluated> taken = evaluator_.evaluate(branch->getCondition());
    if (taken && branch->getSuccessor(0) != &to) taken->value = builder.CreateNot(taken->value);
    return taken;
  }
  auto* choice = cast<SwitchInst>(jump);
  std::optional<Evaluated> taken = evaluator_.evaluate(choice->getCondition());
  if (!taken) return std::nullopt;
  const bool byDefault = choice->getDefaultDest() == &to;
  Value* matches = builder.getFalse();
  for (const auto& label : choice->cases())
    if (byDefault || label.getCaseSuccessor() == &to)
      matches = builder.CreateOr(matches, builder.CreateICmpEQ(taken->value, label.getCaseValue()));
  taken->value = byDefault ? builder.CreateNot(matches) : matches;
  return taken;
}

/// True for an invariant condition, and for a loop's test that starts out the same every time.
bool Reachability::firstChoiceIsFinal(BasicBlock& from, BasicBlock& to, const Evaluated& taken) {
  const Loop* loop = analyses_.loops.getLoopFor(&from);
  if (loop == nullptr || taken.outermostLoop > loop->getLoopDepth()) return true;
  return taken.outermostLoop == loop->getLoopDepth() &&
         analyses_.dominators.dominates(&from, loop->getLoopLatch()) &&
         all_of(successors(&from),
                [&](const BasicBlock* next) { return (next == &to) == loop->contains(next); });
}

} // namespace loopswap::embed
