#include "passes/embed/fences.h"

#include "passes/embed/folding.h"
#include "passes/embed/loop_values.h"
#include "passes/embed/markers.h"
#include "passes/embed/run_pass.h"

#include <llvm/Transforms/AggressiveInstCombine/AggressiveInstCombine.h>

namespace loopswap::embed {

using namespace llvm;

void fenceOperands(ArrayRef<BasicBlock*> blocks, unsigned tag) {
  for (Instruction& instruction : instructionsOf(blocks)) {
    if (!roundsByOperands(instruction)) continue;
    auto& call = cast<CallInst>(instruction);
    MutableArrayRef<Use> operands(call.arg_begin(), call.arg_end());
    // One hidden factor is enough. A literal stays visible, since 1 or 0 simplifies exactly.
    if (call.getIntrinsicID() == Intrinsic::fmuladd)
      operands = operands.slice(isa<Constant>(operands[0]) ? 1 : 0, 1);
    IRBuilder<> builder(&call);
    for (Use& operand : operands) {
      if (!operand->getType()->isFloatingPointTy() || isFence(*operand)) continue;
      CallInst* fence = builder.CreateArithmeticFence(operand, operand->getType());
      tagWithRegion(*fence, tag);
      operand = fence;
    }
  }
}

bool isFence(const Value& value) {
  const auto* call = dyn_cast<CallInst>(&value);
  return call != nullptr && call->getIntrinsicID() == Intrinsic::arithmetic_fence &&
         regionTagOf(*call);
}

SmallSetVector<CallInst*, 8> operationsBehind(ArrayRef<CallInst*> fences) {
  SmallSetVector<CallInst*, 8> operations;
  // The operations of two branches may have been merged, with a choice between their fences.
  SmallSetVector<Instruction*, 8> sources(fences.begin(), fences.end());
  for (std::size_t next = 0; next < sources.size(); ++next)
    for (User* user : sources[next]->users())
      if (isa<PHINode, SelectInst>(user))
        sources.insert(cast<Instruction>(user));
      else if (roundsByOperands(*user))
        operations.insert(cast<CallInst>(user));
  return operations;
}

void removeFences(ArrayRef<CallInst*> fences) {
  for (CallInst* fence : fences) {
    fence->replaceAllUsesWith(fence->getArgOperand(0));
    fence->eraseFromParent();
  }
}

void simplifyUnfenced(Function& host, FunctionAnalysisManager& analyses) {
  analyses.invalidate(host, PreservedAnalyses::none());
  if (!host.hasOptNone()) run(AggressiveInstCombinePass(), host, analyses);
}

} // namespace loopswap::embed
