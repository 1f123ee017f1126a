#include "passes/embed/find_nests.h"

#include "passes/embed/loop_values.h"
#include "passes/embed/markers.h"
#include "passes/embed/pragma_reorders_sums.h"
#include "passes/embed/prepare_kernels.h"
#include "passes/embed/representable.h"
#include "passes/embed/runs.h"
#include "passes/embed/side_exits.h"
#include "passes/embed/source_names.h"
#include "passes/embed/temporaries.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopIterator.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Dominators.h>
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

SkipReason tooLarge(std::size_t limit) {
  return {"has more than " + std::to_string(limit) + " instructions"};
}

CheckResult checkInstructions(const Loop& loop, const DominatorTree& dominators,
                              std::size_t limit) {
  const auto instructions = instructionsOf(loop);
  // What every iteration does is the true obstacle, and the other calls might be side calls.
  if (const BasicBlock* latch = loop.getLoopLatch())
    for (const Instruction& instruction : instructions)
      if (std::string reason = whyOpaque(instruction);
          !reason.empty() && dominators.dominates(instruction.getParent(), latch))
        return SkipReason{reason, &instruction};
  // A call says more to the user than the types of its arguments do.
  for (const auto why : {whyOpaque, whyNotRepresentable})
    for (const Instruction& instruction : instructions)
      if (std::string reason = why(instruction); !reason.empty())
        return SkipReason{reason, &instruction};
  if (const Instruction* stray = findStrayTemporary(loop))
    return SkipReason{"allocates or frees memory that is not just its own temporary", stray};
  if (instructions.size() > limit) return tooLarge(limit);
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

/// Whether the pointer is always one that it had before the loop, or that another phi had, and only
/// inner loops exchange them.
bool isSwappedFurtherIn(const PHINode& phi, const Loop& loop) {
  SmallSetVector<const Value*, 8> sources;
  sources.insert(phi.getIncomingValueForBlock(loop.getLoopLatch()));
  bool isSwapped = false;
  for (std::size_t next = 0; next < sources.size(); ++next) {
    if (loop.isLoopInvariant(sources[next])) continue;
    const auto* source = dyn_cast<PHINode>(sources[next]);
    if (source == nullptr) return false;
    if (source->getParent() == loop.getHeader()) continue;
    isSwapped |= any_of(source->incoming_values(), [&](const Value* other) {
      return other != source && isa<PHINode>(other) &&
             cast<PHINode>(other)->getParent() == source->getParent();
    });
    sources.insert_range(source->incoming_values());
  }
  return isSwapped;
}

/// The worker can follow such pointers only if it knows the trip counts.
bool carriesSwappedPointers(const Loop& loop) {
  return any_of(loop.getHeader()->phis(), [&](const PHINode& phi) {
    return phi.getType()->isPointerTy() && isSwappedFurtherIn(phi, loop);
  });
}

/// The inner nests have fixed arrays, which the guard can check, only if they are regions apart.
CheckResult checkBasePointers(const Loop& loop, const LoopInfo& loops) {
  if (loop.isInnermost()) return std::nullopt;
  const std::string reason = "changes which arrays its inner loops work on";
  for (const PHINode& phi : loop.getHeader()->phis())
    if (phi.getType()->isPointerTy() && !isInduction(phi, loop) && !isSwappedFurtherIn(phi, loop))
      return SkipReason{reason};
  for (const Instruction& instruction : instructionsOf(loop))
    if (const auto* store = dyn_cast<StoreInst>(&instruction);
        store != nullptr && store->getValueOperand()->getType()->isPointerTy() &&
        isa<LoadInst>(store->getValueOperand()) && loops.getLoopFor(store->getParent()) == &loop &&
        loop.isLoopInvariant(store->getPointerOperand()->stripInBoundsConstantOffsets()))
      return SkipReason{reason, store};
  return std::nullopt;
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

/// The guard cannot follow a pointer that changes in memory, so the worker may well refuse the loop
/// although it could tune `inner`.
bool storesPointerBeside(const Loop& loop, const Loop& inner) {
  return any_of(instructionsOf(loop), [&](const Instruction& instruction) {
    return !inner.contains(&instruction) && isa<StoreInst>(instruction) &&
           getLoadStoreType(&instruction)->isPointerTy();
  });
}

/// Whether each iteration reads where its inner loops are to work, as from a list of neighbours.
/// The guard can then tell the arrays apart for one iteration, but seldom for all. It does check a
/// plain table of row pointers.
bool readsOffsetsOfInnerLoops(const Loop& loop, const LoopInfo& loops) {
  SmallVector<const Value*> addresses;
  for (const Instruction& instruction : instructionsOf(loop))
    if (const Value* address = getLoadStorePointerOperand(&instruction);
        address != nullptr && loops.getLoopFor(instruction.getParent()) != &loop &&
        !getLoadStoreType(&instruction)->isPointerTy())
      addresses.push_back(address);
  const auto direct = sourcesOf(addresses, loop, false);
  return any_of(sourcesOf(addresses, loop, true), [&](const Instruction* source) {
    const bool isRow = source->getType()->isPointerTy() && direct.contains(source);
    return isa<LoadInst>(source) && !isRow && isChosenPerIteration(source, loop, loops);
  });
}

bool usesReals(const Loop& loop) {
  return any_of(instructionsOf(loop), [](const Instruction& instruction) {
    return any_of(instruction.operand_values(),
                  [](const Value* operand) { return operand->getType()->isFPOrFPVectorTy(); });
  });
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
    addWithInnerNests(withRuns(nests_, nullptr), std::nullopt, false);
    return found_;
  }

private:
  /// Each run inside `outer` that can be a region takes the place of its nests among the maximal
  /// ones.
  std::vector<Loop*> withRuns(std::vector<Loop*> nests, const Loop* outer) {
    for (Loop* run : kernel_.runs) {
      const auto isAround = [&](const Loop* nest) { return nest->contains(run->getHeader()); };
      if ((outer != nullptr && !isAround(outer)) || any_of(nests, isAround)) continue;
      // A run embeds its nests once more, which code without numerics hardly ever repays.
      if (checkSupported(*run) || (!kernel_.named && !usesReals(codeOf(*run)))) continue;
      const auto isPart = [&](const Loop* nest) { return run->contains(nest->getHeader()); };
      copy_if(nests, std::back_inserter(partsOfRuns_[run]), isPart);
      erase_if(nests, isPart);
      nests.push_back(run);
    }
    return nests;
  }

  /// Each level embeds the code once more, so only a large inner nest is divided again.
  void addWithInnerNests(std::vector<Loop*> nests, std::optional<unsigned> outer,
                         bool isSubdivision) {
    sortByLine(nests);
    for (Loop* nest : nests) {
      found_.push_back({nest, outer, inlined_.lookup(nest)});
      if (isRun(*nest))
        addWithInnerNests(partsOfRuns_.lookup(nest), found_.size() - 1, false);
      else if (hasSideCalls(codeOf(*nest)) || hasTemporaries(codeOf(*nest)) ||
               carriesSwappedPointers(codeOf(*nest)))
        addWithInnerNests(withRuns(maximalNestsInside(*nest), nest), found_.size() - 1, false);
      else if (!isSubdivision || sizeOf(*nest) >= leastLargeRegion)
        addWithInnerNests(innerNestsOf(*nest), found_.size() - 1, true);
    }
  }

  /// A side call may turn out not to be rare, or its test may have to stay in the loop, and the
  /// size of a temporary may change. So each nest inside is a region as it would be if the loop
  /// were none.
  std::vector<Loop*> maximalNestsInside(const Loop& loop) {
    std::vector<Loop*> nests;
    for (Loop* inner : loop)
      if (checkSupported(*inner) || checkWorth(*inner))
        append_range(nests, maximalNestsInside(*inner));
      else
        nests.push_back(inner);
    return nests;
  }

  /// A loop that only repeats one nest, at known places, offers the worker all that this nest does.
  std::vector<Loop*> innerNestsOf(Loop& loop) {
    std::vector<Loop*> nests;
    addSubstantialNests(loop, nests);
    const bool onlyRepeats = nests.size() == 1 && !storesPointerBeside(loop, *nests.front()) &&
                             sizeOf(loop) <= sizeOf(*nests.front()) + largestWrapper;
    if (!onlyRepeats) return nests;
    const std::vector<Loop*> deeper = innerNestsOf(*nests.front());
    const Loop& code = codeOf(loop);
    return deeper.empty() && readsOffsetsOfInnerLoops(code, resultFor<LoopAnalysis>(code)) ? nests
                                                                                           : deeper;
  }

  void addSubstantialNests(const Loop& loop, std::vector<Loop*>& nests) {
    for (Loop* inner : loop) {
      if (checkWorth(*inner) || (codeOf(*inner).isInnermost() && sizeOf(*inner) <= largestStream))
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
      // The loops beside a side call were not counted.
      if (hasSideCalls(codeOf(loop))) append_range(nests_, maximalNestsInside(loop));
    } else {
      nests_.push_back(&loop);
    }
  }

  /// The loop as its region would hold it, or as it is if its helpers cannot be inlined.
  Loop& codeOf(Loop& loop) {
    const auto size = kernel_.sizesWithHelpers.find(loop.getHeader());
    if (size == kernel_.sizesWithHelpers.end() || size->second > largestRegionWithHelpers)
      return loop;
    std::shared_ptr<InlinedNest>& inlined = inlined_[&loop];
    if (!inlined) inlined = std::make_shared<InlinedNest>(loop, analyses_);
    return inlined->loop() != nullptr ? *inlined->loop() : loop;
  }

  std::size_t sizeOf(Loop& loop) { return instructionsOf(codeOf(loop)).size(); }

  template <class Analysis> Analysis::Result& resultFor(const Loop& code) const {
    return analyses_.getResult<Analysis>(*code.getHeader()->getParent());
  }

  CheckResult checkSupported(Loop& original) {
    if (!untouchable_.empty()) return SkipReason{untouchable_};
    Loop& loop = codeOf(original);
    const bool hasHelpers = kernel_.sizesWithHelpers.contains(original.getHeader());
    if (hasHelpers && !inlined_.contains(&original)) return tooLarge(largestRegionWithHelpers);
    const DominatorTree& dominators = resultFor<DominatorTreeAnalysis>(loop);
    if (hasHelpers && &loop == &original)
      return inlined_.lookup(&original)->keepsCalls()
                 ? checkInstructions(loop, dominators, largestRegion)
                 : SkipReason{"calls a function that needs locals which a variant cannot have"};
    if (CheckResult skipped = checkInstructions(
            loop, dominators, hasHelpers ? largestRegionWithHelpers : largestRegion))
      return skipped;
    const LoopInfo& loops = resultFor<LoopAnalysis>(loop);
    if (CheckResult skipped = checkControlFlow(loop, loops)) return skipped;
    if (CheckResult skipped = checkBasePointers(loop, loops)) return skipped;
    if (CheckResult skipped = checkStrides(loop, loops)) return skipped;
    if (CheckResult skipped = checkPragmas(loop, resultFor<ScalarEvolutionAnalysis>(loop)))
      return skipped;
    if (CheckResult skipped = checkSineAndCosine(loop)) return skipped;
    return checkVectorLibrary(loop, resultFor<TargetLibraryAnalysis>(loop));
  }

  CheckResult checkWorth(Loop& original) {
    const Loop& loop = codeOf(original);
    if (mostWorkOf(loop, resultFor<LoopAnalysis>(loop), resultFor<ScalarEvolutionAnalysis>(loop)) <
        leastWorthwhileWork)
      return SkipReason{tooShortReason};
    const auto isCounter = [&](const PHINode& phi) { return isInduction(phi, loop); };
    // Without reals or a counter, a loop around side calls is a parser or a state machine.
    const bool needsCounter = loop.isInnermost() ? !loop.getHeader()->phis().empty()
                                                 : hasSideCalls(loop) && !usesReals(loop);
    if (needsCounter && none_of(loop.getHeader()->phis(), isCounter))
      return SkipReason{"has no counter, so there is nothing to reorder"};
    return std::nullopt;
  }

  void skip(const Loop& loop, const SkipReason& skipped) {
    const unsigned line = lineOf(loop);
    const unsigned causeLine = skipped.cause ? lineOf(skipped.cause->getDebugLoc().get()) : 0;
    skipped_.push_back({kernelNameFor(kernel_, loop), fileOf(*kernel_.function), line,
                        skipped.reason, causeLine != 0 ? causeLine : line, lastLineOf(loop)});
  }

  const Kernel& kernel_;
  FunctionAnalysisManager& analyses_;
  const LoopInfo& loops_;
  std::string untouchable_;
  std::vector<SkippedLoop>& skipped_;
  std::vector<Loop*> nests_; ///< The maximal ones.
  DenseMap<const Loop*, std::vector<Loop*>> partsOfRuns_;
  std::vector<FoundNest> found_;
  DenseMap<const Loop*, std::shared_ptr<InlinedNest>> inlined_;
};

} // namespace

std::vector<FoundNest> findNests(const Kernel& kernel, FunctionAnalysisManager& analyses,
                                 bool optimizing, std::vector<SkippedLoop>& skipped) {
  // A kernel is a helper only if all its loops are short.
  const std::string untouchable =
      isHelper(*kernel.function) ? tooShortReason : whyUntouchable(*kernel.function, optimizing);
  return NestFinder(kernel, analyses, untouchable, skipped).find();
}

double mostWorkOf(const Loop& loop, const LoopInfo& loops, ScalarEvolution& evolution) {
  const unsigned trips = evolution.getSmallConstantMaxTripCount(&loop);
  if (trips == 0) return std::numeric_limits<double>::infinity();
  double work = ownInstructionCount(loop, loops);
  for (const Loop* inner : loop) work += mostWorkOf(*inner, loops, evolution);
  return trips * work;
}

bool swapsArrays(const Loop& loop, const LoopInfo& loops) {
  return checkBasePointers(loop, loops).has_value();
}

std::string kernelNameFor(const Kernel& kernel, const Loop& loop) {
  for (const DILocation* place = loop.getStartLoc().get(); place != nullptr && !isRun(loop);
       place = place->getInlinedAt())
    if (const auto name = kernel.inlinedKernels.find(place->getScope()->getSubprogram());
        name != kernel.inlinedKernels.end())
      return name->second;
  return kernel.name;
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

unsigned lastLineOf(const Loop& loop) {
  const DILocation* start = placeInOwnFile(loop.getStartLoc().get());
  if (start == nullptr) return 0;
  unsigned last = start->getLine();
  for (const Instruction& instruction : instructionsOf(loop))
    for (const DILocation* place = instruction.getDebugLoc().get(); place != nullptr;
         place = place->getInlinedAt())
      if (place->getScope()->getSubprogram() == start->getScope()->getSubprogram() &&
          place->getFile() == start->getFile())
        last = std::max(last, place->getLine());
  return last;
}

} // namespace loopswap::embed
