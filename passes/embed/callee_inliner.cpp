#include "passes/embed/callee_inliner.h"

#include "passes/embed/find_nests.h"
#include "passes/embed/folding.h"
#include "passes/embed/imported_functions.h"
#include "passes/embed/loop_values.h"
#include "passes/embed/prepare_kernels.h"
#include "passes/embed/representable.h"
#include "passes/embed/side_exits.h"
#include "passes/embed/stack_arrays.h"
#include "passes/embed/temporaries.h"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/InlineCost.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

#include <cmath>

namespace loopswap::embed {
namespace {

using namespace llvm;

// Sizes in instructions, with everything inlined but the helpers.
constexpr unsigned largestAccessor = 40;
constexpr unsigned largestCalleeWithLoops = 500;
constexpr unsigned largestLoop = 4000;
/// Unoptimized code spends most of its instructions on moving values through the stack.
constexpr unsigned unoptimizedBloat = 4;

/// The linker or the loader may otherwise pick a definition that was built with other flags.
bool callsReachThisDefinition(const Function& function) {
  // An imported helper becomes local: see `ImportedFunctions::release`.
  if (isImportedEntry(function)) return true;
  return function.hasExactDefinition() &&
         (function.isDSOLocal() || function.getParent()->getPIELevel() != PIELevel::Default);
}

/// As from a closure or a descriptor. What that points to can live in registers only if the
/// function is inlined before the caller's locals are promoted.
bool loadsPointerFromParameter(const Function& function) {
  return any_of(instructions(function), [](const Instruction& instruction) {
    return isa<LoadInst>(instruction) && instruction.getType()->isPointerTy() &&
           isa<Argument>(instruction.getOperand(0)->stripInBoundsConstantOffsets());
  });
}

} // namespace

bool hasLoops(const Function& function) {
  SmallVector<std::pair<const BasicBlock*, const BasicBlock*>> backedges;
  FindFunctionBackedges(function, backedges);
  return !backedges.empty();
}

CalleeInliner::CalleeInliner(ArrayRef<Kernel> kernels, FunctionAnalysisManager& analyses,
                             bool optimizing, Purpose purpose)
    : analyses_(analyses), optimizing_(optimizing), purpose_(purpose) {
  for (const Kernel& kernel : kernels) {
    kernels_.insert(kernel.function);
    if (kernel.named) namedKernels_.insert(kernel.function);
  }
}

std::vector<CallBase*> CalleeInliner::worthwhileCalls(Function& function, const LoopInfo& loops) {
  DenseMap<const Loop*, bool> mayBecomeRegion;
  BlockSet usual;
  for (const Loop* loop : loops.getLoopsInPreorder()) {
    mayBecomeRegion[loop] = sizeIfClean(*loop).has_value();
    if (mayBecomeRegion[loop])
      usual.insert_range(usualBlocksOf(*loop, [&](auto& each) { return isInlined(each); }));
  }
  bool anyMayBecomeRegion = any_of(mayBecomeRegion, [](const auto& entry) { return entry.second; });
  std::vector<CallBase*> calls;
  for (Instruction& instruction : instructions(function)) {
    const std::optional<Summary> callee = summaryOfCallee(instruction);
    if (!callee) continue;
    auto* call = cast<CallBase>(&instruction);
    const bool isNeeded = usual.contains(call->getParent()) &&
                          mayBecomeRegion.lookup(loops.getLoopFor(call->getParent()));
    if (callee->isHelper) {
      if (isNeeded && isa<InvokeInst>(call)) calls.push_back(call);
      continue;
    }
    const bool bringsLoops = callee->hasLoops && !kernels_.contains(call->getCalledFunction());
    anyMayBecomeRegion |= bringsLoops;
    const bool isAccessor = !callee->hasImports && !callee->hasLoops && !callee->hasSideCalls &&
                            callee->size <= scaled(largestAccessor);
    if (bringsLoops || isNeeded || isAccessor) calls.push_back(call);
  }
  // If no loop can become a region, accessors would only hide the reason why each loop stays.
  if (!anyMayBecomeRegion)
    erase_if(calls, [&](auto* call) { return !loops.getLoopFor(call->getParent()); });
  return calls;
}

unsigned CalleeInliner::inlineAll(std::vector<CallBase*> calls) {
  unsigned loads = 0;
  while (!calls.empty()) {
    CallBase* call = calls.back();
    calls.pop_back();
    const std::optional<Summary> summary = summaryOfCallee(*call);
    if (!summary) continue;
    if (summary->isHelper) {
      // LLVM too will find that a helper cannot throw.
      if (auto* invoke = dyn_cast<InvokeInst>(call)) changeToCall(invoke);
      continue;
    }
    loads += count_if(instructions(*call->getCalledFunction()), IsaPred<LoadInst>);
    append_range(calls, inlineOnce(*call));
  }
  return loads;
}

Function* CalleeInliner::smallCalleeOf(const CallBase& call) const {
  Function* callee = call.getCalledFunction();
  return callee != nullptr && mayInline(call, *callee) &&
                 callee->getInstructionCount() <= largestAccessor && !hasLoops(*callee) &&
                 whyUntouchable(*callee, optimizing_).empty() &&
                 isInlineViable(*callee).isSuccess() &&
                 !(isImportedEntry(*callee) && inliningMayChangeBits(call))
             ? callee
             : nullptr;
}

SmallVector<CallBase*, 8> CalleeInliner::inlineOnce(CallBase& call) {
  Function* callee = call.getCalledFunction();
  InlineFunctionInfo result;
  if (InlineFunction(call, result, /*MergeAttributes=*/true).isSuccess()) inlined_.insert(callee);
  return result.InlinedCallSites;
}

bool CalleeInliner::bringsLongLoops(const Instruction& instruction) {
  const std::optional<Summary> callee = summaryOfCallee(instruction);
  return callee && callee->hasLongLoops && !callee->isHelper;
}

bool CalleeInliner::producesArray(const Instruction& instruction) {
  return bringsLongLoops(instruction) && summaryOfCallee(instruction)->allocates;
}

bool CalleeInliner::callsInEachIteration(const Loop& loop) {
  return usualBlocksOf(loop, [&](auto& each) { return isInlined(each); }).empty();
}

bool CalleeInliner::hasSideCalls(const Loop& loop) {
  const std::optional<Summary> total = summarize(loop);
  return total && total->hasSideCalls;
}

std::optional<unsigned> CalleeInliner::sizeIfClean(const Loop& loop) {
  const std::optional<Summary> total = summarize(loop);
  return total && total->size <= scaled(largestRegionWithHelpers) ? std::optional(total->size)
                                                                  : std::nullopt;
}

bool CalleeInliner::goesToHelper(const Instruction& instruction) {
  const std::optional<Summary> callee = summaryOfCallee(instruction);
  return callee && callee->isHelper;
}

std::optional<unsigned> CalleeInliner::sizeWithHelpers(const Loop& loop) {
  const std::optional<Summary> total = summarize(loop);
  return total && (total->size > total->sizeWithoutHelpers || total->hasSideCalls ||
                   total->hasStackArrays)
             ? std::optional(total->size)
             : std::nullopt;
}

unsigned CalleeInliner::scaled(unsigned size) const {
  return optimizing_ ? size : size * unoptimizedBloat;
}

bool CalleeInliner::mayInline(const CallBase& call, const Function& callee) const {
  const Function& caller = *call.getCaller();
  const auto same = [&](StringRef name) {
    return caller.getFnAttribute(name) == callee.getFnAttribute(name);
  };
  return !callee.isDeclaration() && !callee.isInterposable() && &callee != &caller &&
         !(optimizing_ && call.isNoInline()) && !callee.isPresplitCoroutine() &&
         same("target-cpu") && same("target-features") &&
         AttributeFuncs::areInlineCompatible(caller, callee);
}

std::optional<CalleeInliner::Summary> CalleeInliner::summaryOfFunctionCalled(const CallBase& call) {
  Function* callee = call.getCalledFunction();
  recursive_.insert(find(open_, callee), open_.end());
  if (callee == nullptr || !mayInline(call, *callee)) return std::nullopt;
  // Recursion finds the empty entry.
  if (const auto [known, isNew] = summaries_.try_emplace(callee); !isNew) return known->second;
  open_.push_back(callee);
  const std::optional<Summary> summary = summarize(*callee);
  open_.pop_back();
  // The recursive call would pass for a side call now, and be inlined without end later.
  return summaries_[callee] = recursive_.contains(callee) ? std::nullopt : summary;
}

/// The plain build may keep a larger callee apart, and then does not fold what it is passed.
std::optional<CalleeInliner::Summary>
CalleeInliner::summaryOfCallee(const Instruction& instruction) {
  const auto* call = dyn_cast<CallBase>(&instruction);
  const std::optional<Summary> summary = call ? summaryOfFunctionCalled(*call) : std::nullopt;
  // A helper is called in a way that lets no exception through.
  if (summary && summary->isHelper && summary->hasSideCalls && isa<InvokeInst>(call))
    return std::nullopt;
  if (!summary || (optimizing_ && summary->size <= largestAccessor && !summary->hasImports))
    return summary;
  return inliningMayChangeBits(*call) ? std::nullopt : summary;
}

bool CalleeInliner::isInlined(const Instruction& instruction) {
  return summaryOfCallee(instruction).has_value();
}

bool CalleeInliner::isCleanHeapCall(const Instruction& instruction) const {
  return purpose_ == Purpose::Temporaries && (isAllocation(instruction) || isRelease(instruction));
}

bool CalleeInliner::isTransparent(const Instruction& instruction) {
  return isInlined(instruction) || isCleanHeapCall(instruction);
}

/// Returns false if the block does something opaque.
bool CalleeInliner::addBlock(const BasicBlock& block, Summary& total) {
  for (const Instruction& instruction : block) {
    std::optional<Summary> part = summaryOfCallee(instruction);
    if (!part) {
      if (managesStack(instruction))
        total.hasStackArrays = true;
      else if (!whyOpaque(instruction).empty() && !isCleanHeapCall(instruction))
        return false;
      part = {.size = 1,
              .sizeWithoutHelpers = 1,
              .work = 1,
              .isSelfContained = whyNotRepresentable(instruction).empty(),
              .allocates = isAllocation(instruction) && !managesTemporary(instruction)};
    }
    total.size = SaturatingAdd(total.size, part->size);
    total.sizeWithoutHelpers += part->isHelper ? 1 : part->sizeWithoutHelpers;
    total.work += part->work;
    total.hasLoops |= part->hasLoops && !part->isHelper;
    total.hasLongLoops |= part->hasLongLoops;
    total.isSelfContained &= part->isSelfContained;
    total.hasSideCalls |= part->hasSideCalls;
    total.hasImports |= part->hasImports;
    total.allocates |= part->allocates;
  }
  return true;
}

/// It is inlined with the rest of its function, though no variant runs it.
void CalleeInliner::addBlockWithSideCalls(const BasicBlock& block, Summary& total) {
  for (const Instruction& instruction : block) {
    const std::optional<Summary> callee = summaryOfCallee(instruction);
    total.size = SaturatingAdd(total.size, callee ? callee->size : 1U);
    total.sizeWithoutHelpers += callee && !callee->isHelper ? callee->sizeWithoutHelpers : 1;
    total.hasSideCalls |= callee ? callee->hasSideCalls : !whyOpaque(instruction).empty();
    total.hasImports |= callee && callee->hasImports;
  }
}

/// The analyses are made anew, since the function may be the one that is being inlined into.
void CalleeInliner::addLoopWork(Function& function, Summary& total) {
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  AssumptionCache assumptions(function);
  ScalarEvolution evolution(function, analyses_.getResult<TargetLibraryAnalysis>(function),
                            assumptions, dominators, loops);
  for (const Loop* nest : loops) {
    double work = 0;
    for (const BasicBlock* block : nest->blocks()) {
      Summary own;
      addBlock(*block, own);
      for (const Loop* loop = loops.getLoopFor(block); loop; loop = loop->getParentLoop()) {
        const unsigned trips = evolution.getSmallConstantMaxTripCount(loop);
        own.work = trips != 0 ? own.work * trips : HUGE_VAL;
      }
      work += own.work;
    }
    total.work += work;
    total.hasLongLoops |= work >= leastWorthwhileWork;
  }
}

std::optional<CalleeInliner::Summary> CalleeInliner::summarize(Function& function) {
  const auto normal = blocksThatMayReturn(function);
  if (normal.empty() || !whyUntouchable(function, optimizing_).empty() ||
      !isInlineViable(function).isSuccess())
    return std::nullopt;
  const bool hasOwnLoops = hasLoops(function);
  Summary total{.hasLoops = hasOwnLoops,
                .isSelfContained = normal.size() == function.size(),
                .hasImports = isImportedEntry(function)};
  const BlockSet usual = usualBlocksOf(function, [&](auto& each) { return isTransparent(each); });
  if (usual.empty()) return std::nullopt;
  for (const BasicBlock& block : function)
    if (usual.contains(&block)) {
      if (!addBlock(block, total)) return std::nullopt;
    } else if (normal.contains(&block)) {
      addBlockWithSideCalls(block, total);
    }
  if (total.hasStackArrays) return std::nullopt;
  if (hasOwnLoops) addLoopWork(function, total);

  const bool mustBeSmall = total.hasLoops && purpose_ == Purpose::Regions;
  const bool fits =
      total.sizeWithoutHelpers <= scaled(mustBeSmall ? largestCalleeWithLoops : largestLoop);
  // LLVM inlines these too. It does so to any local function with one call.
  const bool llvmInlines =
      total.sizeWithoutHelpers <= largestAccessor ||
      function.hasFnAttribute(Attribute::AlwaysInline) ||
      (function.hasLocalLinkage() && function.hasOneUse() && loadsPointerFromParameter(function));
  const bool belongsInKernel = fits && (llvmInlines || (total.hasLoops && total.hasLongLoops));
  total.isHelper = !belongsInKernel && mayBeHelper(function, total);
  const bool standsInForHelper = !optimizing_ && function.hasLocalLinkage();
  // Library code is full of calls under conditions, and should stay as the plain build has it.
  if (total.hasSideCalls && !total.isHelper &&
      (total.hasLongLoops ? kernels_.contains(&function) : !llvmInlines && !standsInForHelper))
    return std::nullopt;
  return fits || total.isHelper ? std::optional(total) : std::nullopt;
}

/// A helper has no regions of its own, since nothing would tell them that they lie in another.
bool CalleeInliner::mayBeHelper(const Function& function, const Summary& summary) const {
  const bool wantsRegions = (kernels_.contains(&function) && summary.hasLongLoops) ||
                            (namedKernels_.contains(&function) && summary.hasLoops);
  return optimizing_ && summary.isSelfContained && summary.size <= largestRegionWithHelpers &&
         !wantsRegions && callsReachThisDefinition(function);
}

/// A kernel that is called over and over with the same arguments is tuned call by call. Inlined,
/// it would be part of a region that is called once, and share the fate of all else in there.
bool CalleeInliner::repeatsAKernel(const Loop& loop) {
  return any_of(instructionsOf(loop), [&](const Instruction& instruction) {
    const std::optional<Summary> callee = summaryOfCallee(instruction);
    return callee && callee->hasLoops && !callee->isHelper &&
           kernels_.contains(cast<CallBase>(instruction).getCalledFunction()) &&
           loop.hasLoopInvariantOperands(&instruction);
  });
}

std::optional<CalleeInliner::Summary> CalleeInliner::summarize(const Loop& loop) {
  const BlockSet usual = usualBlocksOf(loop, [&](auto& each) { return isInlined(each); });
  if (usual.empty()) return std::nullopt;
  Summary total{.hasSideCalls = usual.size() < loop.getNumBlocks()};
  for (const BasicBlock* block : loop.blocks())
    if (usual.contains(block) && !addBlock(*block, total)) return std::nullopt;
  if (total.sizeWithoutHelpers > scaled(largestLoop) || repeatsAKernel(loop)) return std::nullopt;
  return total;
}

} // namespace loopswap::embed
