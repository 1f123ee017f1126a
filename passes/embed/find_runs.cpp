#include "passes/embed/find_runs.h"

#include "passes/embed/find_nests.h"
#include "passes/embed/host_memory.h"
#include "passes/embed/loop_values.h"
#include "passes/embed/representable.h"
#include "passes/embed/side_exits.h"
#include "passes/embed/temporaries.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>

#include <bit>
#include <set>

namespace loopswap::embed {
namespace {

using namespace llvm;

/// In instructions. The code is embedded once more, and the worker analyses all of it at once.
constexpr unsigned largestRun = 5000;
/// A loop of up to this many iterations goes over the parts of one cell.
constexpr unsigned longestLoopOfCell = 16;

/// An object, or the place that a pointer to it is loaded from.
using ArrayKey = std::pair<const Value*, std::int64_t>;

ArrayKey keyOf(const Value& address, const DataLayout& layout) {
  const Value* object = getUnderlyingObject(&address, 0);
  const auto* load = dyn_cast<LoadInst>(object);
  if (load == nullptr) return {object, -1};
  std::int64_t offset = 0;
  const Value* holder = GetPointerBaseWithConstantOffset(load->getPointerOperand(), offset, layout);
  return {keyOf(*holder, layout).first, offset};
}

/// Which of a nest's long loops a value changes with: one bit for each level, the outermost lowest.
class CounterMasks {
public:
  CounterMasks(const Loop& nest, const LoopInfo& loops, ScalarEvolution& evolution)
      : nest_(nest), loops_(loops), evolution_(evolution) {}

  std::uint64_t of(const Value* value) {
    const auto* instruction = dyn_cast<Instruction>(value);
    if (instruction == nullptr || !nest_.contains(instruction)) return 0;
    if (const auto [known, isNew] = masks_.try_emplace(value); !isNew) return known->second;
    std::uint64_t mask = 0;
    const Loop* loop = loops_.getLoopFor(instruction->getParent());
    if (isa<PHINode>(value) && loop->getHeader() == instruction->getParent()) {
      const unsigned level = std::min(63U, loop->getLoopDepth() - nest_.getLoopDepth());
      const unsigned trips = evolution_.getSmallConstantMaxTripCount(loop);
      if (trips == 0 || trips > longestLoopOfCell) mask = std::uint64_t{1} << level;
      if (const BasicBlock* before = loop->getLoopPredecessor())
        mask |= of(cast<PHINode>(value)->getIncomingValueForBlock(before));
    } else {
      for (const Value* operand : instruction->operands()) mask |= of(operand);
    }
    return masks_[value] = mask;
  }

private:
  const Loop& nest_;
  const LoopInfo& loops_;
  ScalarEvolution& evolution_;
  DenseMap<const Value*, std::uint64_t> masks_;
};

/// A nest, or a call that holds nests, whose outer loop moves once through its data.
struct Sweep {
  Instruction* start = nullptr;
  DebugLoc place;
  std::set<ArrayKey> arrays;
  bool isCall = false;
  bool isDeep = false;
  /// It keeps a running value of reals.
  bool accumulates = false;
};

/// Nothing for a time loop or a product of matrices, whose outer loop goes over the same data
/// again.
std::optional<Sweep> sweepOf(const Loop& nest, FunctionAnalysisManager& analyses) {
  BasicBlock& header = *nest.getHeader();
  CounterMasks masks(nest, analyses.getResult<LoopAnalysis>(*header.getParent()),
                     analyses.getResult<ScalarEvolutionAnalysis>(*header.getParent()));
  Sweep sweep{.start = header.getTerminator(), .place = nest.getStartLoc()};
  bool advances = false;
  for (const Instruction& instruction : instructionsOf(nest)) {
    const auto* call = dyn_cast<CallBase>(&instruction);
    if (call == nullptr && !isa<LoadInst, StoreInst>(instruction)) continue;
    for (const Value* operand : instruction.operands()) {
      const bool isAddress = operand->getType()->isPointerTy() && !isa<Function>(operand);
      if (!isAddress && call == nullptr) continue;
      const std::uint64_t mask = masks.of(operand);
      advances |= mask % 2 != 0;
      if (!isAddress) continue;
      if (mask % 2 == 0 && std::popcount(mask) > 1) return std::nullopt;
      sweep.isDeep |= mask > 1;
      if (mask != 0 || call != nullptr)
        sweep.arrays.insert(keyOf(*operand, header.getDataLayout()));
    }
  }
  sweep.accumulates =
      any_of(header.phis(),
             [](const PHINode& phi) { return phi.getType()->isFloatingPointTy(); }) ||
      any_of(instructionsOf(nest), [&](const Instruction& each) {
        const auto* store = dyn_cast<StoreInst>(&each);
        return store != nullptr && store->getValueOperand()->getType()->isFloatingPointTy() &&
               isa<Argument, GlobalVariable>(store->getPointerOperand());
      });
  return advances ? std::optional(sweep) : std::nullopt;
}

/// Whether the loops inside it go over the same data in each of its iterations.
bool isTimeLoop(const Loop& loop, FunctionAnalysisManager& analyses) {
  Function& function = *loop.getHeader()->getParent();
  CounterMasks masks(loop, analyses.getResult<LoopAnalysis>(function),
                     analyses.getResult<ScalarEvolutionAnalysis>(function));
  return loop.getSubLoops().size() > 1 &&
         none_of(instructionsOf(loop), [&](const Instruction& each) {
           const Value* address = getLoadStorePointerOperand(&each);
           const std::uint64_t mask = address != nullptr ? masks.of(address) : 0;
           const bool movesWithSteps = mask % 2 != 0;
           const bool movesWithInnerLoop = mask > 1;
           return movesWithSteps && movesWithInnerLoop;
         });
}

/// The variable in which the instruction stores a real constant; null if it does not.
const Value* variableGivenReal(const Instruction& instruction) {
  const auto* store = dyn_cast<StoreInst>(&instruction);
  const auto* real = store != nullptr ? dyn_cast<ConstantFP>(store->getValueOperand()) : nullptr;
  if (real == nullptr || real->isZero()) return nullptr;
  const Value* variable = store->getPointerOperand()->stripInBoundsConstantOffsets();
  return isa<AllocaInst, GlobalVariable>(variable) ? variable : nullptr;
}

/// One instruction, or a jump with all the code up to where its ways meet again.
struct Step {
  Instruction* first = nullptr;
  SmallVector<BasicBlock*, 0> blocks;
  /// Where the ways of a jump meet.
  BasicBlock* join = nullptr;
  std::vector<Sweep> sweeps;
  SmallVector<const Instruction*, 0> heapCalls;
  SmallPtrSet<const Value*, 1> variablesGivenReals;
  unsigned size = 0;

  [[nodiscard]] bool isSubstantial() const { return !sweeps.empty() || !heapCalls.empty(); }
  [[nodiscard]] bool holds(const BasicBlock* block) const {
    return block == first->getParent() || is_contained(blocks, block);
  }
  [[nodiscard]] bool hasJoinToItself() const {
    return all_of(predecessors(join), [&](const BasicBlock* block) { return holds(block); });
  }
};

using Steps = ArrayRef<Step>;

class RunFinder {
public:
  /// With `seesCalls`, a call counts as the code that inlining it would bring.
  RunFinder(Function& function, CalleeInliner& inliner, FunctionAnalysisManager& analyses,
            bool seesCalls)
      : function_(function), inliner_(inliner), analyses_(analyses),
        loops_(analyses.getResult<LoopAnalysis>(function)), seesCalls_(seesCalls),
        returning_(blocksThatMayReturn(function)) {
    for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&function)) {
      positions_[block] = order_.size();
      order_.push_back(block);
    }
  }

  /// `take` gets each longest series of steps that a region could hold.
  void find(function_ref<void(Steps)> take) {
    // A program's main function is called once, and no variant could be ready by then.
    const bool isMain = is_contained({"main", "_QQmain"}, function_.getName());
    DenseMap<const Loop*, bool> holdsRuns = {{nullptr, !isMain}};
    for (const Loop* loop : loops_.getLoopsInPreorder())
      holdsRuns[loop] =
          inliner_.callsInEachIteration(*loop) || (!seesCalls_ && fusesNothingItself(*loop));
    for (BasicBlock* block : order_)
      if (holdsRuns.lookup(loops_.getLoopFor(block)) && returning_.contains(block) &&
          !walked_.contains(block))
        walkFrom(block, take);
  }

private:
  /// A time loop's side call mostly depends on the step or on its results, so no check can rule it
  /// out, and the loop's own region is refused.
  bool fusesNothingItself(const Loop& loop) {
    return loop.isLoopSimplifyForm() &&
           (swapsArrays(loop, loops_) ||
            (isTimeLoop(loop, analyses_) && inliner_.hasSideCalls(loop)));
  }

  void walkFrom(BasicBlock* block, function_ref<void(Steps)> take) {
    std::vector<Step> steps;
    unsigned size = 0;
    const auto finish = [&] {
      divide(steps, take);
      steps.clear();
      size = 0;
    };
    const auto add = [&](Step step) {
      if (size + step.size > largestRun) finish();
      size += step.size;
      steps.push_back(std::move(step));
    };
    while (block != nullptr) {
      walked_.insert(block);
      for (Instruction& instruction :
           make_range(block->getFirstNonPHIIt(), block->getTerminator()->getIterator()))
        if (Step step{&instruction}; addInstruction(instruction, step))
          add(std::move(step));
        else
          finish();
      std::optional<Step> jump = stepFrom(*block);
      if (!jump) break;
      walked_.insert_range(jump->blocks);
      block = jump->hasJoinToItself() ? jump->join : nullptr;
      add(std::move(*jump));
    }
    finish();
  }

  /// Follows the ways from the end of a block, earliest block first, until only one is left.
  std::optional<Step> stepFrom(BasicBlock& from) {
    const Loop* level = loops_.getLoopFor(&from);
    Step step{from.getTerminator()};
    if (!addInstruction(*step.first, step)) return std::nullopt;
    std::set<std::size_t> ahead;
    const auto reach = [&](auto&& blocks) {
      for (const BasicBlock* block : blocks)
        if (returning_.contains(block)) ahead.insert(positions_.at(block));
    };
    reach(successors(&from));
    while (!ahead.empty() && step.size <= largestRun) {
      BasicBlock* next = order_[ahead.extract(ahead.begin()).value()];
      const Loop* loop = loops_.getLoopFor(next);
      if (positions_.at(next) <= positions_.at(&from) || step.holds(next) ||
          (level != nullptr && !level->contains(next)))
        break;
      if (ahead.empty() && loop == level) {
        step.join = next;
        return next->isEHPad() ? std::nullopt : std::optional(step);
      }
      if (loop == level)
        step.blocks.push_back(next);
      else
        append_range(step.blocks, loop->blocks());
      if (!all_of(predecessors(next), [&](const BasicBlock* block) { return step.holds(block); }))
        break;
      if (loop != level) {
        SmallVector<BasicBlock*> exits;
        loop->getUniqueExitBlocks(exits);
        if (!addLoop(*loop, step)) break;
        reach(exits);
      } else {
        if (!all_of(*next, [&](Instruction& each) { return addInstruction(each, step); })) break;
        reach(successors(next));
      }
    }
    return std::nullopt;
  }

  /// These two return false for what a run cannot hold.
  bool addInstruction(Instruction& instruction, Step& step) {
    ++step.size;
    if (managesTemporary(instruction)) {
      step.heapCalls.push_back(&instruction);
      return true;
    }
    if (isa<AllocaInst, ReturnInst>(instruction)) return false;
    if (!seesCalls_) {
      if (const Value* variable = variableGivenReal(instruction))
        step.variablesGivenReals.insert(variable);
      return isa<PHINode>(instruction) || whyNotRepresentable(instruction).empty();
    }
    if (inliner_.bringsLongLoops(instruction)) return addCall(cast<CallBase>(instruction), step);
    return inliner_.isInlined(instruction) || whyOpaque(instruction).empty();
  }

  bool addLoop(const Loop& loop, Step& step) {
    const std::optional<unsigned> size = inliner_.sizeIfClean(loop);
    if (!size || testsEarlierResults(loop)) return false;
    step.size += *size;
    if (isShort(loop)) return true;
    std::optional<Sweep> sweep = sweepOf(loop, analyses_);
    if (sweep) step.sweeps.push_back(std::move(*sweep));
    return sweep.has_value();
  }

  /// A variant tests for every failure before it stores anything, so a loop that fails on what
  /// earlier code has computed would void the whole run.
  [[nodiscard]] bool testsEarlierResults(const Loop& loop) const {
    const DataLayout& layout = function_.getDataLayout();
    std::set<ArrayKey> tested;
    for (const BasicBlock* block : loop.blocks())
      if (const auto* branch = dyn_cast<BranchInst>(block->getTerminator());
          branch != nullptr && branch->isConditional() &&
          !all_of(successors(block),
                  [&](const BasicBlock* next) { return returning_.contains(next); }))
        for (const Instruction* source : sourcesOf({branch->getCondition()}, loop, false))
          if (isa<LoadInst>(source)) tested.insert(keyOf(*source->getOperand(0), layout));
    const auto isTested = [&](const Value* address) {
      return address->getType()->isPointerTy() && tested.contains(keyOf(*address, layout));
    };
    const auto mayWriteTested = [&](const Instruction& each) {
      if (const auto* store = dyn_cast<StoreInst>(&each))
        return isTested(store->getPointerOperand());
      return isa<CallBase>(each) && each.mayWriteToMemory() &&
             any_of(cast<CallBase>(each).args(), isTested);
    };
    // The body of an earlier loop may come late in the order, but its header does not.
    const auto isEarlier = [&](const BasicBlock* block) {
      for (const Loop* around = loops_.getLoopFor(block);
           around != nullptr && !around->contains(&loop); around = around->getParentLoop())
        block = around->getHeader();
      return positions_.at(block) < positions_.at(loop.getHeader());
    };
    return !tested.empty() && any_of(order_, [&](const BasicBlock* block) {
      return isEarlier(block) && any_of(*block, mayWriteTested);
    });
  }

  bool addCall(CallBase& call, Step& step) {
    Function& callee = *call.getCalledFunction();
    step.size += callee.getInstructionCount();
    step.sweeps.push_back({.start = &call, .isCall = true});
    return !inliner_.isNamedKernel(callee) &&
           all_of(analyses_.getResult<LoopAnalysis>(callee),
                  [&](const Loop* loop) { return isShort(*loop) || sweepOf(*loop, analyses_); });
  }

  [[nodiscard]] bool isShort(const Loop& loop) const {
    Function& owner = *loop.getHeader()->getParent();
    return mostWorkOf(loop, analyses_.getResult<LoopAnalysis>(owner),
                      analyses_.getResult<ScalarEvolutionAnalysis>(owner)) < leastWorthwhileWork;
  }

  /// Cuts the steps at each allocation or release whose partner is not among them, and trims them.
  /// They are also cut at a constant that other code may read. Behind a dispatch, that code would
  /// no longer know it, and could round otherwise than in the plain build.
  void divide(Steps steps, function_ref<void(Steps)> take) const {
    SmallPtrSet<const Instruction*, 16> calls;
    for (const Step& step : steps) calls.insert_range(step.heapCalls);
    const auto isPaired = [&](const Instruction* call) {
      if (isRelease(*call)) return calls.contains(allocationBehind(*call->getOperand(0)));
      return all_of(releasesOf(*call), [&](const Instruction* release) {
        return calls.contains(release) || !returning_.contains(release->getParent());
      });
    };
    const auto isInside = [&](const Instruction& user) {
      return any_of(steps, [&](const Step& step) {
        return step.first == &user || is_contained(step.blocks, user.getParent());
      });
    };
    const auto isPrivate = [&](const Value* variable) { return isLocalTo(*variable, isInside); };
    const auto* stray = find_if(steps, [&](const Step& step) {
      return !all_of(step.heapCalls, isPaired) || !all_of(step.variablesGivenReals, isPrivate);
    });
    if (stray != steps.end()) {
      divide({steps.begin(), stray}, take);
      divide({stray + 1, steps.end()}, take);
      return;
    }
    while (!steps.empty() && !steps.front().isSubstantial()) steps = steps.drop_front();
    while (!steps.empty() && !steps.back().isSubstantial()) steps = steps.drop_back();
    if (!steps.empty()) take(steps);
  }

  Function& function_;
  CalleeInliner& inliner_;
  FunctionAnalysisManager& analyses_;
  const LoopInfo& loops_;
  bool seesCalls_;
  BlockSet returning_;
  BlockSet walked_;
  std::vector<BasicBlock*> order_;
  DenseMap<const BasicBlock*, std::size_t> positions_;
};

std::vector<const Sweep*> sweepsIn(Steps steps) {
  std::vector<const Sweep*> sweeps;
  for (const Step& step : steps) append_range(sweeps, make_pointer_range(step.sweeps));
  return sweeps;
}

bool holdsTemporary(Steps steps) {
  return any_of(steps, [](const Step& step) { return !step.heapCalls.empty(); });
}

/// Two sweeps of one call of the run could share their data, or hide the latency of a sum.
bool hasRelatedSweeps(Steps steps) {
  const std::vector<const Sweep*> sweeps = sweepsIn(steps);
  const SmallPtrSet<BasicBlock*, 1> start = {steps.front().first->getParent()};
  for (const auto [index, later] : enumerate(sweeps))
    for (const Sweep* earlier : ArrayRef(sweeps).take_front(index)) {
      const std::set<ArrayKey>& arrays = later->arrays;
      const bool shares =
          any_of(earlier->arrays, [&](const ArrayKey& key) { return arrays.contains(key); });
      const bool overlaps =
          (earlier->accumulates || later->accumulates) && earlier->isDeep == later->isDeep;
      if ((shares || overlaps) && isPotentiallyReachable(earlier->start, later->start, &start))
        return true;
    }
  return false;
}

RunBounds boundsOf(Steps steps) {
  const Step& last = steps.back();
  RunBounds bounds{.first = steps.front().first,
                   .end = last.join ? &*last.join->getFirstNonPHIIt() : last.first->getNextNode(),
                   .place = sweepsIn(steps).front()->place};
  if (last.join != nullptr && !last.hasJoinToItself())
    for (BasicBlock* block : predecessors(last.join))
      if (last.holds(block) && !is_contained(bounds.lastJumps, block->getTerminator()))
        bounds.lastJumps.push_back(block->getTerminator());
  for (const Step& step : steps) bounds.size += step.size;
  return bounds;
}

bool isLargeLocal(const Instruction& instruction) {
  const auto* local = dyn_cast<AllocaInst>(&instruction);
  if (local == nullptr) return false;
  const std::optional<TypeSize> bytes = local->getAllocationSize(local->getDataLayout());
  return !bytes || bytes->getKnownMinValue() > largestPrivateArray;
}

} // namespace

std::vector<CallBase*> findCallsInRuns(Function& function, CalleeInliner& inliner,
                                       FunctionAnalysisManager& analyses) {
  std::vector<CallBase*> calls;
  const bool hasLargeLocal = any_of(instructions(function), isLargeLocal);
  if (!hasLargeLocal && none_of(instructions(function), managesTemporary)) return calls;
  RunFinder(function, inliner, analyses, /*seesCalls=*/true).find([&](Steps steps) {
    const std::vector<const Sweep*> sweeps = sweepsIn(steps);
    if (sweeps.size() < 2 || (!hasLargeLocal && !holdsTemporary(steps))) return;
    for (const Sweep* sweep : sweeps)
      if (sweep->isCall) calls.push_back(cast<CallBase>(sweep->start));
  });
  return calls;
}

std::vector<CallBase*> findProducersInRuns(Function& function, CalleeInliner& eager,
                                           FunctionAnalysisManager& analyses) {
  std::vector<CallBase*> calls;
  RunFinder(function, eager, analyses, /*seesCalls=*/true).find([&](Steps steps) {
    const std::vector<const Sweep*> sweeps = sweepsIn(steps);
    for (const Sweep* sweep : sweeps)
      if (sweeps.size() > 1 && sweep->isCall && eager.producesArray(*sweep->start))
        calls.push_back(cast<CallBase>(sweep->start));
  });
  return calls;
}

std::vector<RunBounds> findRuns(Function& function, CalleeInliner& inliner,
                                FunctionAnalysisManager& analyses) {
  std::vector<RunBounds> runs;
  RunFinder(function, inliner, analyses, /*seesCalls=*/false).find([&](Steps steps) {
    if (hasRelatedSweeps(steps) || (holdsTemporary(steps) && !sweepsIn(steps).empty()))
      runs.push_back(boundsOf(steps));
  });
  return runs;
}

} // namespace loopswap::embed
