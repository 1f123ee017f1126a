#include "passes/raise/recurrences.h"

#include "passes/raise/operations.h"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

namespace loopswap::raising {
namespace {

bool isAwkward(const llvm::SCEV* part) {
  const auto* recurrence = llvm::dyn_cast<llvm::SCEVAddRecExpr>(part);
  return !representationOf(*part->getType()) || (recurrence != nullptr && !recurrence->isAffine());
}

bool neverWraps(const llvm::PHINode& phi, const llvm::Loop& loop) {
  namespace pattern = llvm::PatternMatch;
  const llvm::Value* next = phi.getIncomingValueForBlock(loop.getLoopLatch());
  const auto self = pattern::m_Specific(&phi);
  return pattern::match(next, pattern::m_NSWAdd(self, pattern::m_ConstantInt())) ||
         pattern::match(next, pattern::m_NSWSub(self, pattern::m_ConstantInt()));
}

class Solver {
public:
  explicit Solver(const Analyses& analyses)
      : analyses_(analyses), evolution_(analyses.evolution), expander_(evolution_, "") {}

  Recurrences solve() {
    auto loops = analyses_.loops.getLoopsInPreorder();
    std::ranges::reverse(loops);
    for (llvm::Loop* loop : loops) closeExitValues(*loop);
    for (llvm::Loop* loop : loops) countBackedges(*loop);
    for (llvm::Loop* loop : loops) findInductions(*loop);
    return std::move(result_);
  }

private:
  /// The value, computed before the loop starts; null if it cannot be.
  llvm::Value* before(const llvm::Loop& loop, const llvm::SCEV* value) {
    llvm::Instruction* place = loop.getLoopPreheader()->getTerminator();
    if (llvm::isa<llvm::SCEVCouldNotCompute>(value) || !evolution_.isLoopInvariant(value, &loop) ||
        llvm::SCEVExprContains(value, isAwkward) || !expander_.isSafeToExpandAt(value, place))
      return nullptr;
    return expander_.expandCodeFor(value, value->getType(), place);
  }

  const llvm::SCEV* backedgeCount(const llvm::Loop& loop) {
    if (loop.getExitingBlock() == nullptr) return nullptr;
    const llvm::SCEV* count = evolution_.getBackedgeTakenCount(&loop);
    return llvm::isa<llvm::SCEVCouldNotCompute>(count) ? nullptr : count;
  }

  /// Of a variable that each iteration sets afresh, such as an inner loop's counter.
  llvm::Value* lastAssigned(const llvm::Loop& loop, llvm::PHINode& phi, const llvm::SCEV* count) {
    llvm::LoopToScevMapT last;
    const llvm::SCEV* wide =
        evolution_.getNoopOrZeroExtend(count, llvm::Type::getInt64Ty(phi.getContext()));
    last[&loop] = evolution_.getMinusSCEV(wide, evolution_.getOne(wide->getType()));
    const llvm::SCEV* each = evolution_.getSCEV(phi.getIncomingValueForBlock(loop.getLoopLatch()));
    llvm::Value* value =
        before(loop, llvm::SCEVLoopAddRecRewriter::rewrite(each, last, evolution_));
    llvm::Value* rounds = value != nullptr ? before(loop, count) : nullptr;
    if (rounds == nullptr) return nullptr;
    llvm::IRBuilder<> builder(loop.getLoopPreheader()->getTerminator());
    llvm::Value* initial = phi.getIncomingValueForBlock(loop.getLoopPreheader());
    if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(rounds))
      return known->isZero() ? initial : value;
    return builder.CreateSelect(builder.CreateIsNull(rounds), initial, value, phi.getName() + ".");
  }

  llvm::Value* exitValue(const llvm::Loop& loop, llvm::Value* inside) {
    if (loop.isLoopInvariant(inside)) return inside;
    if (!evolution_.isSCEVable(inside->getType())) return nullptr;
    const llvm::SCEV* count = backedgeCount(loop);
    if (count == nullptr || !representationOf(*count->getType())) return nullptr;
    if (llvm::Value* closed = before(loop, evolution_.getSCEVAtScope(inside, loop.getParentLoop())))
      return closed;
    auto* phi = llvm::dyn_cast<llvm::PHINode>(inside);
    if (phi == nullptr || phi->getParent() != loop.getHeader()) return nullptr;
    return lastAssigned(loop, *phi, count);
  }

  void closeExitValues(llvm::Loop& loop) {
    llvm::BasicBlock* exit = loop.getExitBlock();
    if (exit == nullptr || exit->getSinglePredecessor() == nullptr ||
        analyses_.loops.getLoopFor(exit) != loop.getParentLoop())
      return;
    for (llvm::PHINode& phi : llvm::make_early_inc_range(exit->phis())) {
      llvm::Value* closed = exitValue(loop, phi.getIncomingValue(0));
      if (closed == nullptr) continue;
      expander_.clear();
      evolution_.forgetValue(&phi);
      evolution_.forgetTopmostLoop(&loop);
      phi.replaceAllUsesWith(closed);
      phi.eraseFromParent();
    }
  }

  void countBackedges(const llvm::Loop& loop) {
    const llvm::SCEV* count = backedgeCount(loop);
    if (count == nullptr || !representationOf(*count->getType())) return;
    llvm::Type* wide = llvm::Type::getInt64Ty(analyses_.function.getContext());
    if (const llvm::Value* value = before(loop, evolution_.getNoopOrZeroExtend(count, wide)))
      result_.backedgeCounts[&loop] = value;
  }

  void findInductions(const llvm::Loop& loop) {
    for (llvm::PHINode& phi : loop.getHeader()->phis()) {
      if (!evolution_.isSCEVable(phi.getType()) || phi.getType()->isIntegerTy(1)) continue;
      const auto* recurrence = llvm::dyn_cast<llvm::SCEVAddRecExpr>(evolution_.getSCEV(&phi));
      if (recurrence == nullptr || recurrence->getLoop() != &loop) continue;
      if (const llvm::Value* step = before(loop, recurrence->getStepRecurrence(evolution_)))
        result_.inductions[&phi] = {.loop = &loop,
                                    .start = phi.getIncomingValueForBlock(loop.getLoopPreheader()),
                                    .step = step,
                                    .neverWraps = neverWraps(phi, loop),
                                    .fromSource = !phi.getName().starts_with("indvar")};
    }
  }

  const Analyses& analyses_;
  llvm::ScalarEvolution& evolution_;
  llvm::SCEVExpander expander_;
  Recurrences result_;
};

} // namespace

Recurrences solveRecurrences(const Analyses& analyses) {
  Recurrences recurrences = Solver(analyses).solve();
  for (llvm::Loop* loop : analyses.loops)
    llvm::formLCSSARecursively(*loop, analyses.dominators, &analyses.loops, &analyses.evolution);
  return recurrences;
}

} // namespace loopswap::raising
