#include "passes/embed/pragma_reorders_sums.h"

#include "passes/embed/loop_values.h"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/Operator.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

bool isExactArithmetic(const Instruction& instruction) {
  return isa<BinaryOperator, CallInst>(instruction) && isa<FPMathOperator>(instruction) &&
         !instruction.hasAllowReassoc();
}

/// Whether the address is another in each iteration of `loop`, as far as can be told.
bool movesWith(const SCEV* address, const Loop& loop, ScalarEvolution& evolution) {
  return SCEVExprContains(address, [&](const SCEV* part) {
    if (const auto* recurrence = dyn_cast<SCEVAddRecExpr>(part))
      return recurrence->getLoop() == &loop;
    const auto* unknown = dyn_cast<SCEVUnknown>(part);
    if (unknown == nullptr || evolution.isLoopInvariant(unknown, &loop)) return false;
    // What is loaded from a fixed place will be found to be fixed.
    auto* load = dyn_cast<LoadInst>(unknown->getValue());
    return load == nullptr ||
           movesWith(evolution.getSCEV(load->getPointerOperand()), loop, evolution);
  });
}

/// As in `x[i] = x[i - 1] + step`, which becomes an induction.
bool continuesFromNeighbour(StoreInst& store, ScalarEvolution& evolution) {
  auto* sum = dyn_cast<Instruction>(store.getValueOperand());
  return sum != nullptr && any_of(sum->operands(), [&](Value* operand) {
           auto* load = dyn_cast<LoadInst>(operand);
           if (load == nullptr) return false;
           const std::optional<APInt> distance =
               evolution.computeConstantDifference(evolution.getSCEV(store.getPointerOperand()),
                                                   evolution.getSCEV(load->getPointerOperand()));
           return distance && distance->abs() == sum->getType()->getScalarSizeInBits() / 8;
         });
}

bool carriesReal(Instruction& instruction, const Loop& loop, ScalarEvolution& evolution) {
  if (auto* store = dyn_cast<StoreInst>(&instruction))
    return store->getValueOperand()->getType()->isFloatingPointTy() &&
           (!movesWith(evolution.getSCEV(store->getPointerOperand()), loop, evolution) ||
            (!loop.isAnnotatedParallel() && continuesFromNeighbour(*store, evolution)));
  return isa<PHINode>(instruction) && instruction.getParent() == loop.getHeader() &&
         instruction.getType()->isFloatingPointTy();
}

} // namespace

bool pragmaReordersSums(const Loop& loop, ScalarEvolution& evolution) {
  const bool forced = getBooleanLoopAttribute(&loop, "llvm.loop.vectorize.enable") ||
                      getIntLoopAttribute(&loop, "llvm.loop.vectorize.width") > 1;
  return forced && any_of(instructionsOf(loop), isExactArithmetic) &&
         any_of(instructionsOf(loop), [&](Instruction& instruction) {
           return carriesReal(instruction, loop, evolution);
         });
}

} // namespace loopswap::embed
