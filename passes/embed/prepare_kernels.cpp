#include "passes/embed/prepare_kernels.h"

#include "passes/embed/callee_inliner.h"
#include "passes/embed/compound_calls.h"
#include "passes/embed/find_nests.h"
#include "passes/embed/inline_allocators.h"
#include "passes/embed/loop_values.h"
#include "passes/embed/markers.h"
#include "passes/embed/representable.h"
#include "passes/embed/run_pass.h"
#include "passes/embed/runs.h"
#include "passes/embed/side_exits.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/InstCombine/InstCombine.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/JumpThreading.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Scalar/Scalarizer.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>
#include <llvm/Transforms/Utils/LCSSA.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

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
bool packsScalars(const Loop& loop, CalleeInliner& inliner) {
  const auto goesToHelper = [&](const Instruction& each) { return inliner.goesToHelper(each); };
  const BlockSet usual = usualBlocksOf(loop, goesToHelper);
  auto instructions = instructionsOf(loop);
  erase_if(instructions,
           [&](const Instruction& each) { return !usual.contains(each.getParent()); });
  const bool hasHelpers = any_of(instructions, goesToHelper);
  const auto isPacked = [&](const Instruction& instruction) {
    // A descriptor that is built for a helper falls apart once that is inlined.
    if (hasHelpers && isa<InsertValueInst>(instruction)) return false;
    if (isPartOfCompoundCall(instruction)) return false;
    const Type* type = instruction.getType();
    return type->isStructTy() || isPairOfFloats(*type);
  };
  return any_of(instructions, isPacked) && all_of(instructions, [&](const Instruction& each) {
           return whyOpaque(each).empty() || goesToHelper(each);
         });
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

/// Whether a temporary array could be worth finding. Most functions that allocate do no numerics.
bool mayHoldSweeps(Function& function, CalleeInliner& inliner, FunctionAnalysisManager& analyses) {
  const LoopInfo& loops = analyses.getResult<LoopAnalysis>(function);
  return any_of(instructions(function), [&](const Instruction& instruction) {
    const bool storesReal =
        isa<StoreInst>(instruction) && getLoadStoreType(&instruction)->isFloatingPointTy();
    return storesReal ? loops.getLoopFor(instruction.getParent()) != nullptr
                      : inliner.bringsLongLoops(instruction);
  });
}

using KernelNames = decltype(Kernel::inlinedKernels);

bool callsLoops(const Function& function) {
  return any_of(instructions(function), [](const Instruction& instruction) {
    const auto* call = dyn_cast<CallBase>(&instruction);
    const Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
    return callee != nullptr && !callee->isDeclaration() && hasLoops(*callee);
  });
}

/// A function that returns a new array, such as a `std::vector`, leaves its release to the caller.
/// The array can be a temporary only where both are seen. Returns whether any call was inlined.
bool inlineProducers(Function& function, CalleeInliner& eager, FunctionAnalysisManager& analyses) {
  std::vector<CallBase*> calls = findProducersInRuns(function, eager, analyses);
  if (calls.empty()) return false;
  while (!calls.empty()) {
    CallBase* call = calls.back();
    calls.pop_back();
    copy_if(eager.inlineOnce(*call), std::back_inserter(calls),
            [&](const CallBase* inner) { return eager.producesArray(*inner); });
  }
  cleanUp(function, analyses);
  return true;
}

/// Inlines what stands between a temporary and the loops that use it. `eager` is the inliner for
/// that purpose. It is asked only about functions that release memory, since its answers take long.
void exposeTemporaries(Kernel& kernel, const KernelNames& names, CalleeInliner& inliner,
                       CalleeInliner& eager, FunctionAnalysisManager& analyses) {
  Function& function = *kernel.function;
  const bool usesHeap = callsLoops(function) && releasesMemory(function, inliner);
  const bool hasProducers = usesHeap && inlineProducers(function, eager, analyses);
  CalleeInliner& chosen = usesHeap ? eager : inliner;
  if (!mayHoldSweeps(function, chosen, analyses)) return;
  if (inlineAllocators(function, inliner)) cleanUp(function, analyses);
  std::vector<CallBase*> calls = findCallsInRuns(function, chosen, analyses);
  if (calls.empty() && !hasProducers) return;
  kernel.inlinedLoads += chosen.inlineAll(std::move(calls));
  cleanUp(function, analyses);
  for (const Loop* loop : analyses.getResult<LoopAnalysis>(function).getLoopsInPreorder())
    for (const DILocation* place = loop->getStartLoc().get();
         place != nullptr && place->getInlinedAt() != nullptr; place = place->getInlinedAt())
      if (const auto name = names.find(place->getScope()->getSubprogram()); name != names.end())
        kernel.inlinedKernels.insert(*name);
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
  if (any_of(analyses.getResult<LoopAnalysis>(function).getLoopsInPreorder(),
             [&](const Loop* loop) { return packsScalars(*loop, inliner); }))
    unpackScalars(function, analyses);
  gatherCompoundCalls(function);
  run(LoopSimplifyPass(), function, analyses);
  run(LCSSAPass(), function, analyses);
  return true;
}

/// Afterwards the helpers that the blocks call have no calls left but those of further helpers.
void prepareHelpers(ArrayRef<BasicBlock*> blocks, CalleeInliner& inliner,
                    FunctionAnalysisManager& analyses) {
  for (Instruction& call : instructionsOf(blocks)) {
    if (callsHelper(call) || !inliner.goesToHelper(call)) continue;
    Function& helper = *cast<CallBase>(call).getCalledFunction();
    markAsHelper(helper);
    std::vector<CallBase*> calls;
    for (Instruction& instruction : instructions(helper))
      if (!whyOpaque(instruction).empty() && isa<CallBase>(instruction) &&
          !inliner.goesToHelper(instruction))
        calls.push_back(cast<CallBase>(&instruction));
    if (!calls.empty()) {
      inliner.inlineAll(std::move(calls));
      cleanUp(helper, analyses);
    }
    prepareHelpers(blocksOf(helper), inliner, analyses);
  }
}

/// It cannot be if it takes the addresses of its labels.
bool canBeCloned(const Function& function) {
  return none_of(function, [](const BasicBlock& block) { return block.hasAddressTaken(); });
}

void findLoopsWithHelpers(Kernel& kernel, CalleeInliner& inliner,
                          FunctionAnalysisManager& analyses) {
  if (!canBeCloned(*kernel.function)) return;
  for (const Loop* loop : analyses.getResult<LoopAnalysis>(*kernel.function).getLoopsInPreorder()) {
    const auto size = loop->isLoopSimplifyForm() ? inliner.sizeWithHelpers(*loop) : std::nullopt;
    if (!size) continue;
    kernel.sizesWithHelpers[loop->getHeader()] = *size;
    if (*size <= largestRegionWithHelpers) prepareHelpers(loop->getBlocks(), inliner, analyses);
  }
}

/// Flang builds a descriptor for each section, and one that nothing reads would end a run.
void removeUnusedDescriptors(Function& function, FunctionAnalysisManager& analyses) {
  SmallVector<WeakTrackingVH> unused;
  for (Instruction& instruction : instructions(function))
    if (isa<InsertValueInst>(instruction) && instruction.use_empty())
      unused.emplace_back(&instruction);
  if (unused.empty()) return;
  RecursivelyDeleteTriviallyDeadInstructions(unused);
  analyses.invalidate(function, PreservedAnalyses::none());
}

void prepareRuns(Kernel& kernel, CalleeInliner& inliner, FunctionAnalysisManager& analyses) {
  Function& host = *kernel.function;
  if (!canBeCloned(host) || isHelper(host) ||
      analyses.getResult<LoopAnalysis>(host).getLoopsInPreorder().size() < 2)
    return;
  removeUnusedDescriptors(host, analyses);
  delimitRuns(kernel, findRuns(host, inliner, analyses), analyses);
}

} // namespace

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

void prepareKernels(KernelSelection& selection, FunctionAnalysisManager& analyses,
                    bool optimizing) {
  std::vector<Kernel>& kernels = selection.kernels;
  if (!kernels.empty()) returnPointerResults(*kernels.front().function->getParent(), optimizing);
  const auto known = to_vector_of<Kernel, 0>(concat<Kernel>(kernels, selection.importedKernels));
  CalleeInliner inliner(known, analyses, optimizing);
  CalleeInliner eager(known, analyses, optimizing, CalleeInliner::Purpose::Temporaries);
  const auto isUnused = [&](const Kernel& kernel) {
    return inliner.madeUnused(*kernel.function) || eager.madeUnused(*kernel.function);
  };
  KernelNames names;
  for (const Kernel& kernel : known) names[kernel.function->getSubprogram()] = kernel.name;
  for (Kernel& kernel : kernels) {
    if (!whyUntouchable(*kernel.function, optimizing).empty()) continue;
    const bool isUsed = !isUnused(kernel);
    if (isUsed && optimizing) exposeTemporaries(kernel, names, inliner, eager, analyses);
    if (!isUsed || !prepare(kernel, inliner, analyses)) kernel.function = nullptr;
  }
  erase_if(kernels,
           [&](const Kernel& kernel) { return kernel.function == nullptr || isUnused(kernel); });
  for (Kernel& kernel : kernels)
    if (whyUntouchable(*kernel.function, optimizing).empty())
      findLoopsWithHelpers(kernel, inliner, analyses);
  for (Kernel& kernel : kernels)
    if (optimizing && whyUntouchable(*kernel.function, optimizing).empty())
      prepareRuns(kernel, inliner, analyses);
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
