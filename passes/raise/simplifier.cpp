#include "passes/raise/simplifier.h"

#include "passes/raise/library_calls.h"
#include "passes/raise/side_exits.h"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/BasicAliasAnalysis.h>
#include <llvm/Analysis/LazyValueInfo.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/MemorySSA.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/ScopedNoAliasAA.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Analysis/TypeBasedAliasAnalysis.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PassInstrumentation.h>
#include <llvm/Transforms/Scalar/ADCE.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/InstSimplifyPass.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Scalar/Scalarizer.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>
#include <llvm/Transforms/Utils/LCSSA.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/LowerSwitch.h>

namespace loopswap::raising {

// There is no InstCombine here, which would hide subscripts in masks and shifts, and no general
// rotation or hoisting, which would make nests imperfect.
class IrSimplifier::Passes {
public:
  explicit Passes(llvm::Function& function) : function_(function) {
    manager_.registerPass([] {
      llvm::AAManager aliases;
      aliases.registerFunctionAnalysis<llvm::BasicAA>();
      aliases.registerFunctionAnalysis<llvm::ScopedNoAliasAA>();
      aliases.registerFunctionAnalysis<llvm::TypeBasedAA>();
      return aliases;
    });
    provide<llvm::AssumptionAnalysis, llvm::BasicAA, llvm::DominatorTreeAnalysis,
            llvm::LazyValueAnalysis, llvm::LoopAnalysis, llvm::MemorySSAAnalysis,
            llvm::PassInstrumentationAnalysis, llvm::PostDominatorTreeAnalysis,
            llvm::ScalarEvolutionAnalysis, llvm::ScopedNoAliasAA, llvm::TargetIRAnalysis,
            llvm::TargetLibraryAnalysis, llvm::TypeBasedAA>();
  }

  Analyses simplify() {
    expandLibraryCalls(function_);
    pinMathCalls(function_);
    cleanUp();
    if (makeTemporariesPrivate(function_)) cleanUp();
    if (has(isSideExit) && foldUnreachedExits(loopAnalyses())) cleanUp();
    if (has(isSideExit)) {
      run(llvm::LowerSwitchPass());
      moveSideExitsIntoLoops(function_);
      cleanUp();
    }
    if (has([](const llvm::Instruction& i) {
          return llvm::isa<llvm::AllocaInst>(i) || llvm::any_of(i.operand_values(), tableAt);
        }) &&
        unrollPrivateLoops(loopAnalyses()))
      cleanUp();
    // A loop is seen to swap pointers only once those inside it no longer do.
    for (int round = 0; round < mostRounds && has(isSwapped) && unrollSwappingLoops(loopAnalyses());
         ++round)
      cleanUp();
    for (int round = 0; round < mostRounds && foldTables(function_); ++round) cleanUp();
    if (expandCompoundOperations(function_)) cleanUp();
    if (narrowTruthValues(function_)) cleanUp();
    if (hasLoopWithSeveralExits() && foldUnreachedExits(loopAnalyses())) cleanUp();
    if (hasLoopWithSeveralExits() && rotateConvergenceLoops(loopAnalyses())) cleanUp();
    if (has([](const llvm::Instruction& i) { return i.getType()->isVectorTy(); })) {
      run(llvm::ScalarizerPass({.ScalarizeLoadStore = true}));
      cleanUp();
    }
    if (guardComplexProducts(function_)) cleanUp();
    for (int round = 0; round < mostRounds; ++round) {
      const bool speculated = speculateBranches(function_);
      if (!unfoldPointerChoices(function_) && !speculated) break;
      cleanUp();
    }
    recognizeMinMax(function_);
    manager_.clear();
    run(llvm::LowerSwitchPass());
    run(llvm::ADCEPass());
    const Analyses analyses = loopAnalyses();
    hoistIndexArithmetic(analyses);
    return analyses;
  }

private:
  static constexpr int mostRounds = 4;

  template <typename... Analysis> void provide() {
    (manager_.registerPass([] { return Analysis(); }), ...);
  }

  template <typename Pass> void run(Pass pass) {
    manager_.invalidate(function_, pass.run(function_, manager_));
  }

  bool has(bool (*matches)(const llvm::Instruction&)) const {
    return llvm::any_of(llvm::instructions(function_), matches);
  }

  static bool isSwapped(const llvm::Instruction& instruction) {
    const auto* phi = llvm::dyn_cast<llvm::PHINode>(&instruction);
    return phi != nullptr && phi->getType()->isPointerTy() &&
           llvm::any_of(phi->incoming_values(), llvm::IsaPred<llvm::PHINode>);
  }

  bool hasLoopWithSeveralExits() {
    manager_.clear();
    return llvm::any_of(manager_.getResult<llvm::LoopAnalysis>(function_).getLoopsInPreorder(),
                        [](const llvm::Loop* loop) { return loop->getExitingBlock() == nullptr; });
  }

  void cleanUp() {
    manager_.clear();
    run(llvm::InstSimplifyPass());
    run(llvm::SimplifyCFGPass());
    run(llvm::SROAPass(llvm::SROAOptions::ModifyCFG));
    run(llvm::EarlyCSEPass(true));
    run(llvm::SimplifyCFGPass());
    run(llvm::InstSimplifyPass());
    manager_.clear();
  }

  Analyses loopAnalyses() {
    run(llvm::LoopSimplifyPass());
    run(llvm::LCSSAPass());
    return {function_, manager_.getResult<llvm::DominatorTreeAnalysis>(function_),
            manager_.getResult<llvm::LoopAnalysis>(function_),
            manager_.getResult<llvm::ScalarEvolutionAnalysis>(function_),
            manager_.getResult<llvm::AAManager>(function_)};
  }

  llvm::Function& function_;
  llvm::FunctionAnalysisManager manager_;
};

IrSimplifier::IrSimplifier(llvm::Function& function)
    : passes_(std::make_unique<Passes>(function)) {}

IrSimplifier::~IrSimplifier() = default;

Analyses IrSimplifier::simplify() { return passes_->simplify(); }

} // namespace loopswap::raising
