#include "passes/raise/prepare.h"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/SimplifyQuery.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Transforms/Utils/LoopRotationUtils.h>

namespace loopswap::raising {
namespace {

constexpr unsigned largestRotatedHeader = 16;

bool holdsNestsBehindTest(const llvm::Loop& loop) {
  return loop.getSubLoops().size() > 1 && loop.getExitingBlock() == nullptr &&
         loop.isLoopExiting(loop.getHeader()) &&
         llvm::none_of(*loop.getHeader(),
                       [](const llvm::Instruction& each) { return each.mayHaveSideEffects(); });
}

/// Rotation numbers the phis that it makes, and a loop's name in schedules comes from them.
void restoreNames(const llvm::Loop& loop, const std::vector<std::string>& names) {
  for (llvm::PHINode& phi : loop.getHeader()->phis()) {
    llvm::StringRef longest;
    for (const std::string& name : names)
      if (phi.getName().starts_with(name) && name.size() > longest.size()) longest = name;
    if (!longest.empty()) phi.setName(longest);
  }
}

} // namespace

bool rotateConvergenceLoops(const Analyses& analyses) {
  const llvm::TargetTransformInfo costs(analyses.function.getDataLayout());
  llvm::AssumptionCache assumptions(analyses.function);
  bool changed = false;
  for (llvm::Loop* loop : analyses.loops.getLoopsInPreorder()) {
    if (!holdsNestsBehindTest(*loop)) continue;
    std::vector<std::string> names;
    for (const llvm::PHINode& phi : loop->getHeader()->phis()) names.push_back(phi.getName().str());
    if (!llvm::LoopRotation(loop, &analyses.loops, &costs, &assumptions, &analyses.dominators,
                            &analyses.evolution, nullptr, analyses.function.getDataLayout(),
                            /*RotationOnly=*/true, largestRotatedHeader, /*IsUtilMode=*/true))
      continue;
    restoreNames(*loop, names);
    changed = true;
  }
  return changed;
}

} // namespace loopswap::raising
