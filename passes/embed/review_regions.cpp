#include "passes/embed/review_regions.h"

#include "passes/embed/fences.h"
#include "passes/embed/folding.h"
#include "passes/embed/locate_regions.h"
#include "passes/embed/loop_values.h"
#include "passes/embed/pin_arithmetic.h"
#include "passes/embed/representable.h"
#include "passes/embed/run_pass.h"
#include "passes/embed/source_names.h"
#include "passes/embed/temporaries.h"

#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Scalar/InstSimplifyPass.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

/// Infinite unless every trip count is bounded by a constant, and no helper is called.
double mostWorkIn(const Blocks& blocks, const LoopInfo& loops, ScalarEvolution& evolution) {
  double total = 0;
  for (const BasicBlock* block : blocks) {
    if (any_of(*block, callsHelper)) return HUGE_VAL;
    auto work = static_cast<double>(block->size());
    for (const Loop* loop = loops.getLoopFor(block); loop && blocks.contains(loop->getHeader());
         loop = loop->getParentLoop()) {
      const unsigned trips = evolution.getSmallConstantMaxTripCount(loop);
      if (trips == 0) return HUGE_VAL;
      work *= trips;
    }
    total += work;
  }
  return total;
}

/// Whole vectors go from memory through arithmetic to memory, with no lane handled alone.
bool streamsInWideVectors(const Loop& loop) {
  const Module& module = *loop.getHeader()->getModule();
  const unsigned wideBits = module.getTargetTriple().isX86() ? 256 : 128;
  bool wide = false;
  for (const Instruction& instruction : instructionsOf(loop)) {
    const auto* call = dyn_cast<CallBase>(&instruction);
    if (isa<ExtractElementInst, InsertElementInst, ShuffleVectorInst>(instruction) ||
        (call != nullptr && (!call->doesNotAccessMemory() || !inexactFunctionOf(*call).empty())))
      return false;
    wide |= isa<LoadInst, StoreInst>(instruction) &&
            module.getDataLayout()
                    .getTypeSizeInBits(getLoadStoreType(&instruction))
                    .getKnownMinValue() >= wideBits;
  }
  return wide;
}

/// Behind a dispatch, the entries would not become constants for the code that uses them.
bool fillsLocalTable(const Blocks& blocks, const LoopInfo& loops, ConstantValues& values) {
  bool fills = false;
  for (const BasicBlock* block : blocks)
    for (const Instruction& instruction : *block)
      if (const auto* store = dyn_cast<StoreInst>(&instruction);
          store != nullptr && loops.getLoopFor(block) != nullptr) {
        if (!values.ofEntryStoredBy(*store)) return false;
        fills = true;
      }
  return fills;
}

/// Behind a dispatch, the code after a run would not learn the constants that its scalar code sets.
/// That code could then be slower than in the plain build, and round otherwise.
bool setsConstant(const Blocks& blocks, unsigned region, const LoopInfo& loops,
                  ConstantValues& values) {
  const auto isKnown = [&](Value& value) {
    const std::optional<Constants> constants = values.of(value);
    return constants && (value.getType()->isFloatingPointTy() ||
                         (constants->listed.size() == 1 && !constants->hasOthers));
  };
  // A zero is the start of a sum, and no operation on it rounds.
  const auto isNonzero = [&](Value& value) {
    const std::optional<Constants> constants = values.of(value);
    return constants && constants->mayInclude([](Constant* each) { return !each->isNullValue(); });
  };
  const auto isInside = [&](const Instruction& user) { return blocks.contains(user.getParent()); };
  const auto isReadLater = [&](const Value* address) {
    return !isLocalTo(*getUnderlyingObject(address), isInside);
  };
  const auto storesConstant = [&](const Instruction& instruction) {
    if (const auto* fill = dyn_cast<MemSetInst>(&instruction))
      return isNonzero(*fill->getValue()) && isReadLater(fill->getDest());
    // A copy of a fixed size is that of a record.
    if (const auto* copy = dyn_cast<MemTransferInst>(&instruction))
      return isa<Constant>(copy->getLength()) && isReadLater(copy->getDest());
    return isa<StoreInst>(instruction) && isNonzero(*instruction.getOperand(0)) &&
           isReadLater(instruction.getOperand(1));
  };
  const auto isOutput = [&](const Value* value) {
    return markerOf(*value) == Marker::Output && regionTagOf(*value) == region;
  };
  for (const BasicBlock* block : blocks) {
    const Loop* loop = loops.getLoopFor(block);
    if ((loop == nullptr || !blocks.contains(loop->getHeader())) && any_of(*block, storesConstant))
      return true;
    for (const BasicBlock* next : successors(block))
      for (const PHINode& result : next->phis())
        if (any_of(result.incoming_values(), isOutput) &&
            all_of(result.incoming_values(),
                   [&](Value* value) { return isOutput(value) || isKnown(*value); }))
          return true;
  }
  return false;
}

void withdraw(CallInst& armed, EmbeddedRegion& region, const Objection& objection) {
  region.loop.reason = objection.reason;
  region.loop.reasonLine = objection.line != 0 ? objection.line : region.loop.line;
  armed.replaceAllUsesWith(ConstantInt::getFalse(armed.getContext()));
  armed.eraseFromParent();
}

void removeWithdrawnCode(Function& host, FunctionAnalysisManager& analyses) {
  analyses.invalidate(host, PreservedAnalyses::none());
  // The first round folds the test before the nest, and the second those after it.
  for (int round = 0; round < 2; ++round) {
    run(SimplifyCFGPass(), host, analyses);
    run(InstSimplifyPass(), host, analyses);
  }
}

std::optional<Objection> findChangedRounding(const Presence& presence, const EmbeddedRegion& region,
                                             bool fuses, ConstantValues& values) {
  if (region.helperObjection) return region.helperObjection;
  for (CallInst* operation : operationsBehind(presence.fences)) {
    const auto because = [&](const char* reason) {
      return Objection{reason, lineOf(operation->getDebugLoc().get())};
    };
    if (operation->getIntrinsicID() == Intrinsic::fmuladd && fuses != region.fuses)
      return because("is inlined into a function whose target rounds a * b + c otherwise");
    if (!operation->getFunction()->hasOptNone() && foldingMayChangeBits(*operation, values, fuses))
      return because("has operands that become constants, which the compiler rounds otherwise "
                     "than a variant would");
  }
  return std::nullopt;
}

} // namespace

bool reviewRegions(Function& host, FunctionAnalysisManager& analyses, RegionTable& regions) {
  auto found = locateRegions(host, regions);
  if (found.empty()) return false;
  auto& loops = analyses.getResult<LoopAnalysis>(host);
  auto& evolution = analyses.getResult<ScalarEvolutionAnalysis>(host);
  const bool fuses = targetFuses(host);
  ConstantValues values(loops, evolution);
  bool withdrew = false;
  SetVector<CallInst*> needless;
  SmallPtrSet<CallInst*, 16> needed;
  for (auto& [region, own] : found) {
    // Fences do not say which copy they belong to, so one that may fold counts against all.
    const std::optional<Objection> objection = findChangedRounding(own, *region, fuses, values);
    if (isHelper(host)) region->helperObjection = objection;
    bool keepsAny = isHelper(host) && !objection;
    for (auto& [armed, blocks] : own.copies) {
      const bool isShort = fillsLocalTable(blocks, loops, values) ||
                           (!region->requested && !blocks.empty() &&
                            mostWorkIn(blocks, loops, evolution) < leastWorthwhileWork);
      std::optional<Objection> against = objection;
      if (!against && isShort) against = Objection{tooShortReason};
      if (!against && region->isRun && setsConstant(blocks, *regionTagOf(*armed), loops, values))
        against = Objection{"sets a constant that later code may use"};
      if (against) withdraw(*armed, *region, *against);
      (against ? withdrew : keepsAny) = true;
    }
    if (keepsAny)
      needed.insert_range(own.fences);
    else
      needless.insert_range(own.fences);
  }
  needless.remove_if([&](CallInst* fence) { return needed.contains(fence); });
  removeFences(needless.getArrayRef());
  if (withdrew) removeWithdrawnCode(host, analyses);
  if (!needless.empty()) simplifyUnfenced(host, analyses);
  return withdrew || !needless.empty();
}

void pinOriginals(Function& host, FunctionAnalysisManager& analyses, RegionTable& regions,
                  bool linkerOptimizes) {
  const auto found = locateRegions(host, regions);
  if (found.empty()) return;
  SetVector<CallInst*> fences;
  for (const Presence& own : make_second_range(found)) fences.insert_range(own.fences);
  const auto operations = operationsBehind(fences.getArrayRef());
  removeFences(fences.getArrayRef());
  // The review has left only the regions whose variants fuse as the host does.
  const bool fuses = targetFuses(host);
  for (CallInst* operation : operations) {
    if (linkerOptimizes) keepAsCall(*operation);
    // A product of constants that passed the review is exact, and LLVM may as well fold it.
    if (!all_of(drop_end(operation->args()), IsaPred<Constant>)) pinIntrinsic(*operation, fuses);
  }
  simplifyUnfenced(host, analyses);
}

bool withdrawStreams(Function& host, FunctionAnalysisManager& analyses, RegionTable& regions) {
  bool withdrew = false;
  for (auto& [region, own] : locateRegions(host, regions)) {
    if (region->isRun || region->inNamedKernel || region->loopDepth > 1 ||
        region->instructionCount > largestStream)
      continue;
    const LoopInfo& loops = analyses.getResult<LoopAnalysis>(host);
    const auto headsStream = [&](const BasicBlock* block) {
      return loops.isLoopHeader(block) && streamsInWideVectors(*loops.getLoopFor(block));
    };
    for (auto& [armed, blocks] : own.copies)
      if (any_of(blocks, headsStream)) {
        withdraw(*armed, *region, {"is a small loop that the compiler has already vectorized"});
        withdrew = true;
      }
  }
  if (withdrew) removeWithdrawnCode(host, analyses);
  return withdrew;
}

} // namespace loopswap::embed
