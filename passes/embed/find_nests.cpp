#include "passes/embed/find_nests.h"

#include "passes/embed/loop_values.h"
#include "passes/embed/pragma_reorders_sums.h"
#include "passes/embed/prepare_kernels.h"
#include "passes/embed/representable.h"
#include "passes/embed/source_names.h"

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopIterator.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>
#include <llvm/Support/Path.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

constexpr std::size_t largestRegion = 5000;
constexpr unsigned deepestRegion = 16;
/// With more instructions than this beside its one inner nest, a loop is more than a wrapper.
constexpr std::size_t largestWrapper = 150;

struct SkipReason {
  std::string reason;
  const Instruction* cause = nullptr;
};
using CheckResult = std::optional<SkipReason>;

CheckResult checkInstructions(const Loop& loop) {
  const auto instructions = instructionsOf(loop);
  // A call says more to the user than the types of its arguments do.
  for (const auto why : {whyOpaque, whyNotRepresentable})
    for (const Instruction& instruction : instructions)
      if (std::string reason = why(instruction); !reason.empty())
        return SkipReason{reason, &instruction};
  if (instructions.size() > largestRegion)
    return SkipReason{"has more than " + std::to_string(largestRegion) + " instructions"};
  return std::nullopt;
}

CheckResult checkControlFlow(Loop& loop, const LoopInfo& loops) {
  for (const Loop* inner : loop.getLoopsInPreorder())
    if (inner->getLoopDepth() - loop.getLoopDepth() >= deepestRegion)
      return SkipReason{"is more than " + std::to_string(deepestRegion) + " loops deep"};
  LoopBlocksRPO order(&loop);
  order.perform(&loops);
  if (containsIrreducibleCFG<const BasicBlock*>(order, loops) ||
      !all_of(loop.getLoopsInPreorder(), [](Loop* each) { return each->isLoopSimplifyForm(); }))
    return SkipReason{"is entered in the middle by a goto"};
  if (loop.hasNoExitBlocks()) return SkipReason{"never ends"};
  SmallVector<BasicBlock*> exits;
  loop.getUniqueExitBlocks(exits);
  for (const BasicBlock* exit : exits)
    for (const PHINode& result : exit->phis())
      if (std::string reason = whyNotRepresentable(result); !reason.empty())
        return SkipReason{reason};
  return std::nullopt;
}

/// The inner nests have fixed arrays, which the guard can check, only if they are regions apart.
CheckResult checkBasePointers(const Loop& loop, const LoopInfo& loops) {
  if (loop.isInnermost()) return std::nullopt;
  const std::string reason = "changes which arrays its inner loops work on";
  for (const PHINode& phi : loop.getHeader()->phis())
    if (phi.getType()->isPointerTy() && !isInduction(phi, loop)) return SkipReason{reason};
  for (const Instruction& instruction : instructionsOf(loop))
    if (const auto* store = dyn_cast<StoreInst>(&instruction);
        store != nullptr && store->getValueOperand()->getType()->isPointerTy() &&
        isa<LoadInst>(store->getValueOperand()) && loops.getLoopFor(store->getParent()) == &loop &&
        loop.isLoopInvariant(store->getPointerOperand()->stripInBoundsConstantOffsets()))
      return SkipReason{reason, store};
  return std::nullopt;
}

/// The instructions of the loop that the values are computed from.
SmallPtrSet<const Instruction*, 16> sourcesOf(SmallVector<const Value*> pending, const Loop& loop,
                                              bool behindLoads) {
  SmallPtrSet<const Instruction*, 16> sources;
  while (!pending.empty())
    if (const auto* source = dyn_cast<Instruction>(pending.pop_back_val());
        source != nullptr && loop.contains(source) && sources.insert(source).second &&
        (behindLoads || !isa<LoadInst>(source)))
      append_range(pending, source->operand_values());
  return sources;
}

/// Whether the value is new in each iteration, as a grid level's width is, and fixed within it.
bool isChosenPerIteration(const Value* value, const Loop& loop, const LoopInfo& loops) {
  const auto counterIn = [&](const Instruction* source) {
    const BasicBlock* block = source->getParent();
    return isa<PHINode>(source) && loops.isLoopHeader(block) ? loops.getLoopFor(block) : nullptr;
  };
  const auto direct = sourcesOf({value}, loop, false);
  bool chosen = false;
  for (const Instruction* source : sourcesOf({value}, loop, true)) {
    const Loop* owner = counterIn(source);
    if (owner != nullptr && owner != &loop) return false;
    chosen |= owner && (!direct.contains(source) || !isInduction(*cast<PHINode>(source), loop));
  }
  return chosen;
}

/// A stride is folded, which makes subscripts affine, only if it is fixed for the whole region.
CheckResult checkStrides(const Loop& loop, const LoopInfo& loops) {
  if (loop.isInnermost()) return std::nullopt;
  if (loop.getHeader()->getName().starts_with("omp.dispatch"))
    return SkipReason{"hands out OpenMP chunks"};
  SmallVector<const Value*> addresses;
  for (const Instruction& instruction : instructionsOf(loop))
    if (const Value* address = getLoadStorePointerOperand(&instruction))
      addresses.push_back(address);
  const auto indexArithmetic = sourcesOf(addresses, loop, false);
  const auto countsInside = [&](const Value* value) {
    return any_of(sourcesOf({value}, loop, false), [&](const Instruction* source) {
      return isa<PHINode>(source) && source->getParent() != loop.getHeader() &&
             loops.isLoopHeader(source->getParent());
    });
  };
  for (const Instruction& product : instructionsOf(loop))
    if (product.getOpcode() == Instruction::Mul && indexArithmetic.contains(&product))
      for (const unsigned side : {0U, 1U})
        if (isChosenPerIteration(product.getOperand(side), loop, loops) &&
            countsInside(product.getOperand(1 - side)))
          return SkipReason{"changes the strides of its inner loops", &product};
  return std::nullopt;
}

CheckResult checkPragmas(const Loop& nest, ScalarEvolution& evolution) {
  for (const Loop* loop : nest.getLoopsInPreorder())
    if (pragmaReordersSums(*loop, evolution))
      return SkipReason{"holds a floating-point reduction that a SIMD pragma reorders",
                        loop->getHeader()->getTerminator()};
  return std::nullopt;
}

/// Which iterations get a vector routine's result, and which libm's, is the vectorizer's secret.
CheckResult checkVectorLibrary(const Loop& loop, const TargetLibraryInfo& library) {
  for (const Instruction& instruction : instructionsOf(loop))
    if (const auto* call = dyn_cast<CallInst>(&instruction);
        call != nullptr && isa<FPMathOperator>(call) && !call->hasApproxFunc() &&
        call->doesNotAccessMemory() &&
        library.isFunctionVectorizable(call->getCalledFunction()->getName()))
      return SkipReason{"calls a function whose rounding -fveclib changes", call};
  return std::nullopt;
}

/// The backend merges the two into `sincos` where it sees that they have one operand, and that
/// function does not always round as they do.
CheckResult checkSineAndCosine(const Loop& loop) {
  SmallDenseMap<const Type*, Intrinsic::ID> called;
  for (const Instruction& instruction : instructionsOf(loop))
    if (const auto* call = dyn_cast<IntrinsicInst>(&instruction);
        call != nullptr && is_contained({Intrinsic::sin, Intrinsic::cos}, call->getIntrinsicID()) &&
        !call->hasApproxFunc() &&
        called.try_emplace(call->getType(), call->getIntrinsicID()).first->second !=
            call->getIntrinsicID())
      return SkipReason{"calls sin and cos, which the compiler may merge into sincos", call};
  return std::nullopt;
}

/// Infinite unless every trip count is a constant.
double mostWorkOf(const Loop& loop, const LoopInfo& loops, ScalarEvolution& evolution) {
  const unsigned trips = evolution.getSmallConstantMaxTripCount(&loop);
  if (trips == 0) return std::numeric_limits<double>::infinity();
  double work = ownInstructionCount(loop, loops);
  for (const Loop* inner : loop) work += mostWorkOf(*inner, loops, evolution);
  return trips * work;
}

/// Whether the rest of the loop may well keep the worker from tuning `inner` as a part of it. The
/// guard cannot follow a pointer that changes in memory.
bool doesMoreThanRepeat(const Loop& loop, const Loop& inner) {
  std::size_t count = 0;
  for (const Instruction& instruction : instructionsOf(loop)) {
    if (inner.contains(&instruction)) continue;
    const bool storesPointer =
        isa<StoreInst>(instruction) && getLoadStoreType(&instruction)->isPointerTy();
    if (storesPointer || ++count > largestWrapper) return true;
  }
  return false;
}

void sortByLine(std::vector<Loop*>& loops) {
  llvm::sort(loops, [](const Loop* a, const Loop* b) { return lineOf(*a) < lineOf(*b); });
}

class NestFinder {
public:
  NestFinder(const Kernel& kernel, FunctionAnalysisManager& analyses, std::string untouchable,
             std::vector<SkippedLoop>& skipped)
      : kernel_(kernel), analyses_(analyses),
        loops_(analyses.getResult<LoopAnalysis>(*kernel.function)),
        untouchable_(std::move(untouchable)), skipped_(skipped) {}

  std::vector<FoundNest> find() {
    for (Loop* loop : loops_) visit(*loop);
    addWithInnerNests(nests_, std::nullopt);
    return found_;
  }

private:
  /// Each level embeds the code once more, so only a large inner nest is divided again.
  void addWithInnerNests(std::vector<Loop*> nests, std::optional<unsigned> outer) {
    sortByLine(nests);
    for (Loop* nest : nests) {
      found_.push_back({nest, outer});
      if (!outer || instructionsOf(*nest).size() >= leastLargeRegion)
        addWithInnerNests(innerNestsOf(*nest), found_.size() - 1);
    }
  }

  /// A loop that only repeats one nest offers the worker all that this nest does.
  [[nodiscard]] std::vector<Loop*> innerNestsOf(const Loop& loop) const {
    std::vector<Loop*> nests;
    addSubstantialNests(loop, nests);
    return nests.size() == 1 && !doesMoreThanRepeat(loop, *nests.front())
               ? innerNestsOf(*nests.front())
               : nests;
  }

  void addSubstantialNests(const Loop& loop, std::vector<Loop*>& nests) const {
    for (Loop* inner : loop) {
      if (checkWorth(*inner) ||
          (inner->isInnermost() && instructionsOf(*inner).size() <= largestStream))
        continue;
      if (checkSupported(*inner))
        addSubstantialNests(*inner, nests);
      else
        nests.push_back(inner);
    }
  }

  void visit(Loop& loop) {
    if (const CheckResult skipped = checkSupported(loop)) {
      skip(loop, *skipped);
      for (Loop* inner : loop) visit(*inner);
    } else if (const CheckResult waste =
                   isRequested(kernel_, loop) ? std::nullopt : checkWorth(loop)) {
      skip(loop, *waste);
    } else {
      nests_.push_back(&loop);
    }
  }

  CheckResult checkSupported(Loop& loop) const {
    if (!untouchable_.empty()) return SkipReason{untouchable_};
    if (CheckResult skipped = checkInstructions(loop)) return skipped;
    if (CheckResult skipped = checkControlFlow(loop, loops_)) return skipped;
    if (CheckResult skipped = checkBasePointers(loop, loops_)) return skipped;
    if (CheckResult skipped = checkStrides(loop, loops_)) return skipped;
    auto& evolution = analyses_.getResult<ScalarEvolutionAnalysis>(*kernel_.function);
    if (CheckResult skipped = checkPragmas(loop, evolution)) return skipped;
    if (CheckResult skipped = checkSineAndCosine(loop)) return skipped;
    return checkVectorLibrary(loop, analyses_.getResult<TargetLibraryAnalysis>(*kernel_.function));
  }

  [[nodiscard]] CheckResult checkWorth(const Loop& loop) const {
    auto& evolution = analyses_.getResult<ScalarEvolutionAnalysis>(*kernel_.function);
    if (mostWorkOf(loop, loops_, evolution) < leastWorthwhileWork)
      return SkipReason{tooShortReason};
    const auto isCounter = [&](const PHINode& phi) { return isInduction(phi, loop); };
    if (loop.isInnermost() && !loop.getHeader()->phis().empty() &&
        none_of(loop.getHeader()->phis(), isCounter))
      return SkipReason{"has no counter, so there is nothing to reorder"};
    return std::nullopt;
  }

  void skip(const Loop& loop, const SkipReason& skipped) {
    const unsigned line = lineOf(loop);
    const unsigned causeLine = skipped.cause ? lineOf(skipped.cause->getDebugLoc().get()) : 0;
    skipped_.push_back({kernel_.name, fileOf(*kernel_.function), line, skipped.reason,
                        causeLine != 0 ? causeLine : line});
  }

  const Kernel& kernel_;
  FunctionAnalysisManager& analyses_;
  const LoopInfo& loops_;
  std::string untouchable_;
  std::vector<SkippedLoop>& skipped_;
  std::vector<Loop*> nests_; ///< The maximal ones.
  std::vector<FoundNest> found_;
};

} // namespace

std::vector<FoundNest> findNests(const Kernel& kernel, FunctionAnalysisManager& analyses,
                                 bool optimizing, std::vector<SkippedLoop>& skipped) {
  return NestFinder(kernel, analyses, whyUntouchable(*kernel.function, optimizing), skipped).find();
}

bool isRequested(const Kernel& kernel, const Loop& loop) {
  return kernel.named && loop.isOutermost();
}

std::string fileOf(const Function& function) {
  const DISubprogram* source = function.getSubprogram();
  if (source == nullptr) return function.getParent()->getSourceFileName();
  SmallString<128> path = source->getFilename();
  if (sys::path::is_relative(path))
    sys::path::append(path = source->getDirectory(), source->getFilename());
  sys::path::remove_dots(path);
  return path.str().str();
}

unsigned lineOf(const Loop& loop) { return lineOf(loop.getStartLoc().get()); }

} // namespace loopswap::embed
