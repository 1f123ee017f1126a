#include "passes/embed/prepare_kernels.h"

#include "passes/embed/folding.h"
#include "passes/embed/loop_values.h"
#include "passes/embed/representable.h"
#include "passes/embed/run_pass.h"

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/InlineCost.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/InstCombine/InstCombine.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/JumpThreading.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Scalar/Scalarizer.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/LCSSA.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

// Sizes in instructions, with everything inlined.
constexpr unsigned largestAccessor = 40;
constexpr unsigned largestCalleeWithLoops = 500;
constexpr unsigned largestLoop = 4000;
/// Unoptimized code spends most of its instructions on moving values through the stack.
constexpr unsigned unoptimizedBloat = 4;

bool hasLoops(const Function& function) {
  SmallVector<std::pair<const BasicBlock*, const BasicBlock*>> backedges;
  FindFunctionBackedges(function, backedges);
  return !backedges.empty();
}

/// The blocks that can reach a return without an exception; the others only fail.
SmallPtrSet<const BasicBlock*, 16> normalBlocksOf(const Function& function) {
  SmallPtrSet<const BasicBlock*, 16> normal;
  SmallVector<const BasicBlock*> pending;
  for (const BasicBlock& block : function)
    if (isa<ReturnInst>(block.getTerminator())) pending.push_back(&block);
  while (!pending.empty())
    if (const BasicBlock* block = pending.pop_back_val(); normal.insert(block).second)
      append_range(pending, predecessors(block));
  return normal;
}

class CalleeInliner {
public:
  CalleeInliner(const std::vector<Kernel>& kernels, bool optimizing) : optimizing_(optimizing) {
    for (const Kernel& kernel : kernels) kernels_.insert(kernel.function);
  }

  /// The calls whose inlining may make a region, or show one the values that it works on.
  std::vector<CallBase*> worthwhileCalls(Function& function, const LoopInfo& loops) {
    DenseMap<const Loop*, bool> mayBecomeRegion;
    for (const Loop* loop : loops.getLoopsInPreorder())
      mayBecomeRegion[loop] = couldBecomeClean(*loop);
    bool anyMayBecomeRegion =
        any_of(mayBecomeRegion, [](const auto& entry) { return entry.second; });
    std::vector<CallBase*> calls;
    for (Instruction& instruction : instructions(function)) {
      auto* call = dyn_cast<CallBase>(&instruction);
      const std::optional<CalleeSummary> callee = call ? summaryOfCallee(*call) : std::nullopt;
      if (!callee) continue;
      const bool bringsLoops = callee->hasLoops && !kernels_.contains(call->getCalledFunction());
      anyMayBecomeRegion |= bringsLoops;
      if (bringsLoops || mayBecomeRegion.lookup(loops.getLoopFor(call->getParent())) ||
          (!callee->hasLoops && callee->size <= scaled(largestAccessor)))
        calls.push_back(call);
    }
    // If no loop can become a region, accessors would only hide the reason why each loop stays.
    if (!anyMayBecomeRegion)
      erase_if(calls, [&](auto* call) { return !loops.getLoopFor(call->getParent()); });
    return calls;
  }

  /// Inlines the calls, and those that they bring in. Returns how many loads that adds.
  unsigned inlineAll(std::vector<CallBase*> calls) {
    unsigned loads = 0;
    while (!calls.empty()) {
      CallBase* call = calls.back();
      calls.pop_back();
      InlineFunctionInfo result;
      Function* callee = call->getCalledFunction();
      if (!InlineFunction(*call, result, /*MergeAttributes=*/true).isSuccess()) continue;
      inlined_.insert(callee);
      loads += count_if(instructions(*callee), IsaPred<LoadInst>);
      for (CallBase* inner : result.InlinedCallSites)
        if (summaryOfCallee(*inner)) calls.push_back(inner);
    }
    return loads;
  }

  [[nodiscard]] bool madeUnused(const Function& function) const {
    return inlined_.contains(&function) && function.isDefTriviallyDead();
  }

private:
  /// Of a function that does nothing opaque on its way to returning.
  struct CalleeSummary {
    unsigned size = 0;
    bool hasLoops = false;
  };

  [[nodiscard]] unsigned scaled(unsigned size) const {
    return optimizing_ ? size : size * unoptimizedBloat;
  }

  [[nodiscard]] bool mayInline(const CallBase& call, const Function& callee) const {
    const Function& caller = *call.getCaller();
    const auto same = [&](StringRef name) {
      return caller.getFnAttribute(name) == callee.getFnAttribute(name);
    };
    return !callee.isDeclaration() && !callee.isInterposable() && &callee != &caller &&
           !(optimizing_ && call.isNoInline()) && !callee.isPresplitCoroutine() &&
           same("target-cpu") && same("target-features") &&
           AttributeFuncs::areInlineCompatible(caller, callee);
  }

  std::optional<CalleeSummary> summaryOfFunctionCalled(const CallBase& call) {
    Function* callee = call.getCalledFunction();
    if (callee == nullptr || !mayInline(call, *callee)) return std::nullopt;
    // Recursion finds the empty entry.
    if (const auto [known, isNew] = summaries_.try_emplace(callee); !isNew) return known->second;
    const std::optional<CalleeSummary> summary = summarize(*callee);
    return summaries_[callee] = summary;
  }

  /// The plain build may keep a larger callee apart, and then does not fold what it is passed.
  std::optional<CalleeSummary> summaryOfCallee(const CallBase& call) {
    const std::optional<CalleeSummary> summary = summaryOfFunctionCalled(call);
    if (!summary || (optimizing_ && summary->size <= largestAccessor)) return summary;
    return inliningMayChangeBits(call) ? std::nullopt : summary;
  }

  /// Returns false if the block does something opaque.
  bool addBlock(const BasicBlock& block, CalleeSummary& total) {
    for (const Instruction& instruction : block) {
      const auto* call = dyn_cast<CallBase>(&instruction);
      const std::optional<CalleeSummary> callee = call ? summaryOfCallee(*call) : std::nullopt;
      if (!callee && !whyOpaque(instruction).empty()) return false;
      total.size += callee ? callee->size : 1;
      total.hasLoops |= callee && callee->hasLoops;
    }
    return true;
  }

  std::optional<CalleeSummary> summarize(Function& function) {
    const auto normal = normalBlocksOf(function);
    if (normal.empty() || !whyUntouchable(function, optimizing_).empty() ||
        !isInlineViable(function).isSuccess())
      return std::nullopt;
    CalleeSummary total{.hasLoops = hasLoops(function)};
    for (const BasicBlock& block : function)
      if (normal.contains(&block) && !addBlock(block, total)) return std::nullopt;
    if (total.size > scaled(total.hasLoops ? largestCalleeWithLoops : largestLoop))
      return std::nullopt;
    return total;
  }

  /// A kernel that is called over and over with the same arguments is tuned call by call. Inlined,
  /// it would be part of a region that is called once, and share the fate of all else in there.
  bool repeatsAKernel(const Loop& loop) {
    return any_of(instructionsOf(loop), [&](const Instruction& instruction) {
      const auto* call = dyn_cast<CallBase>(&instruction);
      const std::optional<CalleeSummary> callee = call ? summaryOfCallee(*call) : std::nullopt;
      return callee && callee->hasLoops && kernels_.contains(call->getCalledFunction()) &&
             loop.hasLoopInvariantOperands(call);
    });
  }

  bool couldBecomeClean(const Loop& loop) {
    CalleeSummary total;
    for (const BasicBlock* block : loop.blocks())
      if (!addBlock(*block, total)) return false;
    return total.size <= scaled(largestLoop) && !repeatsAKernel(loop);
  }

  bool optimizing_;
  SmallPtrSet<const Function*, 32> kernels_;
  SmallPtrSet<const Function*, 32> inlined_;
  DenseMap<const Function*, std::optional<CalleeSummary>> summaries_;
};

/// Flang copies whole descriptors inside loops, and SROA leaves the unread parts behind.
void removeUnreadLocals(Function& function) {
  for (Instruction& instruction : make_early_inc_range(function.getEntryBlock())) {
    if (!isa<AllocaInst>(instruction)) continue;
    const auto onlyFills = [&](const Use& use) {
      const auto* fill = dyn_cast<MemIntrinsic>(use.getUser());
      return fill != nullptr && !fill->isVolatile() && use.getOperandNo() == 0 &&
             fill->getParent() != instruction.getParent();
    };
    if (!all_of(instruction.uses(), onlyFills)) continue;
    for (User* fill : make_early_inc_range(instruction.users()))
      cast<Instruction>(fill)->eraseFromParent();
  }
}

/// Clang leaves a scope through a switch on a number that says where to go next.
bool leavesScopesBySwitch(const Function& function) {
  return any_of(function, [](const BasicBlock& block) {
    return any_of(block.phis(),
                  [](const PHINode& phi) { return phi.getName().starts_with("cleanup.dest"); });
  });
}

bool isPairOfFloats(const Type& type) {
  return type.getScalarType()->isFloatTy() && type.getPrimitiveSizeInBits() == 64;
}

/// Complex numbers and small structs travel as one value.
bool packsScalars(const Loop* loop) {
  const auto instructions = instructionsOf(*loop);
  const auto isPacked = [](const Instruction& instruction) {
    const Type* type = instruction.getType();
    return type->isStructTy() || isPairOfFloats(*type);
  };
  return any_of(instructions, isPacked) &&
         all_of(instructions, [](const Instruction& each) { return whyOpaque(each).empty(); });
}

void cleanUp(Function& function, FunctionAnalysisManager& analyses) {
  analyses.invalidate(function, PreservedAnalyses::none());
  const auto hasLocals = [&] { return any_of(function.getEntryBlock(), IsaPred<AllocaInst>); };
  // The second round promotes what was reached through a pointer in a closure or an iterator.
  for (int round = 0; round == 0 || (round == 1 && hasLocals()); ++round) {
    run(SROAPass(SROAOptions::ModifyCFG), function, analyses);
    removeUnreadLocals(function);
    run(SimplifyCFGPass(), function, analyses);
    run(EarlyCSEPass(), function, analyses);
  }
  if (leavesScopesBySwitch(function)) {
    run(JumpThreadingPass(), function, analyses);
    run(SimplifyCFGPass(), function, analyses);
  }
}

void unpackScalars(Function& function, FunctionAnalysisManager& analyses) {
  // Wider vectors are the user's own, and are better kept.
  const bool onlyPairs = all_of(instructions(function), [](const Instruction& instruction) {
    return !instruction.getType()->isVectorTy() || isPairOfFloats(*instruction.getType());
  });
  if (onlyPairs) run(ScalarizerPass({.ScalarizeLoadStore = true}), function, analyses);
  run(InstCombinePass(), function, analyses);
}

/// Returns false if the function has no loop.
bool prepare(Kernel& kernel, CalleeInliner& inliner, FunctionAnalysisManager& analyses) {
  Function& function = *kernel.function;
  // The second round sees the calls that were made through a pointer.
  for (int round = 0; round < 2; ++round) {
    const LoopInfo& loops = analyses.getResult<LoopAnalysis>(function);
    std::vector<CallBase*> calls = inliner.worthwhileCalls(function, loops);
    if (calls.empty() && loops.empty()) return false;
    if (calls.empty() && round > 0) break;
    kernel.inlinedLoads += inliner.inlineAll(std::move(calls));
    cleanUp(function, analyses);
  }
  if (any_of(analyses.getResult<LoopAnalysis>(function).getLoopsInPreorder(), packsScalars))
    unpackScalars(function, analyses);
  run(LoopSimplifyPass(), function, analyses);
  run(LCSSAPass(), function, analyses);
  return true;
}

} // namespace

std::string whyUntouchable(const Function& function, bool optimizing) {
  for (const auto sanitizer :
       {Attribute::SanitizeAddress, Attribute::SanitizeHWAddress, Attribute::SanitizeMemory,
        Attribute::SanitizeThread, Attribute::SanitizeMemTag, Attribute::SanitizeType,
        Attribute::SanitizeNumericalStability})
    if (function.hasFnAttribute(sanitizer)) return "is checked by a sanitizer";
  if (function.hasFnAttribute(Attribute::StrictFP)) return "uses strict floating-point semantics";
  if (optimizing && function.hasOptNone()) return "is in a function marked optnone";
  if (function.hasFnAttribute(Attribute::Naked)) return "is in a naked function";
  if (function.callsFunctionThatReturnsTwice()) return "is in a function that calls setjmp";
  return {};
}

void prepareKernels(std::vector<Kernel>& kernels, FunctionAnalysisManager& analyses,
                    bool optimizing) {
  CalleeInliner inliner(kernels, optimizing);
  for (Kernel& kernel : kernels)
    if (whyUntouchable(*kernel.function, optimizing).empty() &&
        (inliner.madeUnused(*kernel.function) || !prepare(kernel, inliner, analyses)))
      kernel.function = nullptr;
  erase_if(kernels, [&](const Kernel& kernel) {
    return kernel.function == nullptr || inliner.madeUnused(*kernel.function);
  });
}

void simplifyInlinedCode(const Kernel& kernel, FunctionAnalysisManager& analyses) {
  // EarlyCSE looks past stores for only so many loads of a function.
  constexpr unsigned loadsPerRound = 500;
  constexpr unsigned mostRounds = 8;
  for (unsigned round = 0; round < std::min(kernel.inlinedLoads / loadsPerRound, mostRounds);
       ++round)
    run(EarlyCSEPass(/*UseMemorySSA=*/true), *kernel.function, analyses);
}

} // namespace loopswap::embed
