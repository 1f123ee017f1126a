#include "passes/raise/prepare.h"
#include "passes/raise/side_exits.h"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/OptimizationRemarkEmitter.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/UnrollLoop.h>

namespace loopswap::raising {
namespace {

constexpr std::size_t mostSpeculatedInstructions = 16;
constexpr unsigned mostUnrolledIterations = 16;
constexpr std::size_t mostUnrolledInstructions = 4000;
constexpr std::uint64_t largestUnrolledArrayBytes = 1024;

/// Where control goes from `arm`, if that can be run unconditionally; otherwise `arm` itself.
llvm::BasicBlock* pastSpeculatableArm(llvm::BasicBlock* arm) {
  const auto isSpeculatable = [](const llvm::Instruction& instruction) {
    return instruction.isTerminator() ||
           (!instruction.mayReadFromMemory() && llvm::isSafeToSpeculativelyExecute(&instruction));
  };
  const bool speculatable =
      arm->getSinglePredecessor() != nullptr && arm->getSingleSuccessor() != nullptr &&
      arm->size() <= mostSpeculatedInstructions && llvm::all_of(*arm, isSpeculatable);
  return speculatable ? arm->getSingleSuccessor() : arm;
}

bool speculate(llvm::BasicBlock& block) {
  auto* branch = llvm::dyn_cast<llvm::BranchInst>(block.getTerminator());
  if (branch == nullptr || !branch->isConditional()) return false;
  std::array<llvm::BasicBlock*, 2> arms{branch->getSuccessor(0), branch->getSuccessor(1)};
  llvm::BasicBlock* join = pastSpeculatableArm(arms[0]);
  if (arms[0] == arms[1] || join != pastSpeculatableArm(arms[1]) || join == &block) return false;
  for (llvm::BasicBlock*& arm : arms) {
    if (arm == join) {
      arm = &block;
      continue;
    }
    for (llvm::Instruction& instruction : *arm) instruction.dropUBImplyingAttrsAndMetadata();
    block.splice(branch->getIterator(), arm, arm->begin(), arm->getTerminator()->getIterator());
  }
  llvm::IRBuilder<> builder(branch);
  for (llvm::PHINode& phi : join->phis()) {
    llvm::Value* first = phi.removeIncomingValue(arms[0], false);
    llvm::Value* second = phi.removeIncomingValue(arms[1], false);
    phi.addIncoming(
        builder.CreateSelect(branch->getCondition(), first, second, phi.getName() + "."), &block);
  }
  builder.CreateBr(join);
  branch->eraseFromParent();
  for (llvm::BasicBlock* arm : arms)
    if (arm != &block) arm->eraseFromParent();
  llvm::MergeBlockIntoPredecessor(join);
  return true;
}

bool indexesSmallPrivateArray(const llvm::Loop& loop, const llvm::Instruction& instruction) {
  const auto* address = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction);
  if (address == nullptr || loop.hasLoopInvariantOperands(address)) return false;
  const auto* array = llvm::dyn_cast<llvm::AllocaInst>(llvm::getUnderlyingObject(address));
  if (array == nullptr) return false;
  const auto bytes = array->getAllocationSize(array->getDataLayout());
  return bytes && bytes->getKnownMinValue() <= largestUnrolledArrayBytes;
}

/// An integer from a table, of which the loop's counter alone picks one, that reaches an address.
bool readsOffsetFromTable(const llvm::Loop& loop, llvm::Instruction& instruction,
                          llvm::ScalarEvolution& evolution) {
  auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
  if (load == nullptr || !load->getType()->isIntegerTy() ||
      tableAt(llvm::getUnderlyingObject(load->getPointerOperand())) == nullptr)
    return false;
  const auto* walk =
      llvm::dyn_cast<llvm::SCEVAddRecExpr>(evolution.getSCEV(load->getPointerOperand()));
  if (walk == nullptr || walk->getLoop() != &loop) return false;
  llvm::SetVector<const llvm::Value*> derived;
  derived.insert(load);
  for (std::size_t i = 0; i < derived.size(); ++i)
    for (const llvm::User* user : derived[i]->users()) {
      if (llvm::isa<llvm::GetElementPtrInst>(user)) return true;
      if (user->getType()->isIntegerTy()) derived.insert(user);
    }
  return false;
}

/// How many copies of its header unrolling a loop takes, or 0 if it should stay.
unsigned copiesToUnroll(const llvm::Loop& loop, llvm::ScalarEvolution& evolution) {
  if (!loop.isInnermost() || loop.isOutermost()) return 0;
  std::size_t size = 0;
  bool helps = false;
  for (llvm::BasicBlock* block : loop.blocks())
    for (llvm::Instruction& instruction : *block) {
      ++size;
      helps = helps || indexesSmallPrivateArray(loop, instruction) ||
              readsOffsetFromTable(loop, instruction, evolution);
    }
  const unsigned copies = helps ? evolution.getSmallConstantTripCount(&loop) : 0;
  return copies <= mostUnrolledIterations + 1 && copies * size <= mostUnrolledInstructions ? copies
                                                                                           : 0;
}

/// Whether the loop has always left by `first` before it could leave by `second`.
bool preempts(const llvm::Loop& loop, const llvm::BasicBlock* first, const llvm::BasicBlock* second,
              const Analyses& analyses) {
  // These count one more than the backedges, and are 0 where that is not known.
  const unsigned sooner = analyses.evolution.getSmallConstantTripCount(&loop, first);
  const unsigned later = analyses.evolution.getSmallConstantTripCount(&loop, second);
  return sooner != 0 && (sooner < later ||
                         (sooner == later && analyses.dominators.properlyDominates(first, second)));
}

class IndexHoister {
public:
  IndexHoister(llvm::Loop& loop, const Analyses& analyses) : loop_(loop), analyses_(analyses) {}

  void run() {
    std::vector<llvm::Value*> roots;
    for (llvm::BasicBlock* block : loop_.blocks())
      for (llvm::Instruction& instruction : *block) {
        if (llvm::Value* address = llvm::getLoadStorePointerOperand(&instruction))
          roots.push_back(address);
        if (llvm::isa<llvm::StoreInst>(instruction)) stores_.push_back(&instruction);
        if (instruction.isTerminator() && analyses_.loops.getLoopFor(block)->isLoopExiting(block))
          roots.push_back(instruction.getOperand(0));
      }
    // With both its bounds outside this loop, an inner one has the same range in every iteration.
    for (const llvm::Loop* inner : loop_)
      for (const llvm::PHINode& phi : inner->getHeader()->phis())
        if (phi.getType()->isIntOrPtrTy() && inner->getLoopPreheader() != nullptr)
          roots.push_back(phi.getIncomingValueForBlock(inner->getLoopPreheader()));
    for (llvm::Value* root : roots) hoist(root);
  }

private:
  [[nodiscard]] bool alwaysRuns(const llvm::Instruction& instruction) const {
    if (mayLeaveBefore(instruction, loop_, analyses_.dominators)) return false;
    const llvm::BasicBlock* block = instruction.getParent();
    return block == loop_.getHeader() ||
           (loop_.getExitingBlock() != nullptr &&
            analyses_.dominators.dominates(block, loop_.getLoopLatch()) &&
            analyses_.evolution.getSmallConstantTripCount(&loop_) > 1);
  }

  [[nodiscard]] bool canHoist(const llvm::Instruction& instruction) const {
    const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
    if (load == nullptr)
      return llvm::isSafeToSpeculativelyExecute(&instruction) ||
             (instruction.isIntDivRem() && alwaysRuns(instruction));
    // Scopes of restrict may hold for one iteration only.
    llvm::MemoryLocation cell = llvm::MemoryLocation::get(load);
    cell.AATags.Scope = cell.AATags.NoAlias = nullptr;
    return load->isSimple() && alwaysRuns(*load) &&
           llvm::none_of(stores_, [&](const llvm::Instruction* store) {
             return llvm::isModSet(analyses_.aliases.getModRefInfo(store, cell));
           });
  }

  void hoist(llvm::Value* value) {
    auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
    if (instruction == nullptr || !loop_.contains(instruction) ||
        llvm::isa<llvm::PHINode>(instruction) || !seen_.insert(instruction).second)
      return;
    for (llvm::Value* operand : instruction->operands()) hoist(operand);
    if (loop_.hasLoopInvariantOperands(instruction) && canHoist(*instruction))
      instruction->moveBefore(loop_.getLoopPreheader()->getTerminator()->getIterator());
  }

  llvm::Loop& loop_;
  const Analyses& analyses_;
  std::vector<const llvm::Instruction*> stores_;
  llvm::SmallPtrSet<const llvm::Instruction*, 32> seen_;
};

/// After how many iterations pointers that trade places are back; 0 if none do.
unsigned periodOfPointers(const llvm::Loop& loop) {
  constexpr unsigned longestPeriod = 3;
  if (!loop.isLoopSimplifyForm()) return 0;
  for (const llvm::PHINode& start : loop.getHeader()->phis()) {
    const llvm::PHINode* phi = &start;
    for (unsigned period = 1; start.getType()->isPointerTy() && period <= longestPeriod; ++period) {
      phi = llvm::dyn_cast<llvm::PHINode>(phi->getIncomingValueForBlock(loop.getLoopLatch()));
      if (phi == nullptr || phi->getParent() != loop.getHeader()) break;
      if (phi == &start && period > 1) return period;
      if (phi == &start) break;
    }
  }
  return 0;
}

/// Goes from the inner loops outwards, and leaves those for which `copiesOf` gives 0.
bool unrollEach(const Analyses& analyses, llvm::function_ref<unsigned(llvm::Loop&)> copiesOf) {
  const llvm::TargetTransformInfo target(analyses.function.getDataLayout());
  llvm::AssumptionCache assumptions(analyses.function);
  llvm::OptimizationRemarkEmitter remarks(&analyses.function);
  bool changed = false;
  const auto outermostFirst = analyses.loops.getLoopsInPreorder();
  for (llvm::Loop* loop : llvm::reverse(outermostFirst)) {
    llvm::UnrollLoopOptions options{};
    options.Count = copiesOf(*loop);
    if (options.Count == 0) continue;
    changed |= llvm::UnrollLoop(loop, options, &analyses.loops, &analyses.evolution,
                                &analyses.dominators, &assumptions, &target, &remarks,
                                true) != llvm::LoopUnrollResult::Unmodified;
  }
  return changed;
}

} // namespace

bool speculateBranches(llvm::Function& function) {
  bool changed = false;
  for (bool again = true; again; changed |= again) {
    again = false;
    for (llvm::BasicBlock& block : function) again |= speculate(block);
  }
  return changed;
}

bool narrowTruthValues(llvm::Function& function) {
  namespace pattern = llvm::PatternMatch;
  bool changed = false;
  for (llvm::Instruction& logic : llvm::make_early_inc_range(llvm::instructions(function))) {
    llvm::Value* a = nullptr;
    llvm::Value* b = nullptr;
    if (!pattern::match(&logic, pattern::m_BitwiseLogic(pattern::m_ZExt(pattern::m_Value(a)),
                                                        pattern::m_ZExt(pattern::m_Value(b)))) ||
        !a->getType()->isIntegerTy(1) || b->getType() != a->getType())
      continue;
    llvm::IRBuilder<> builder(&logic);
    llvm::Value* narrow =
        builder.CreateBinOp(llvm::cast<llvm::BinaryOperator>(logic).getOpcode(), a, b);
    logic.replaceAllUsesWith(builder.CreateZExt(narrow, logic.getType()));
    logic.eraseFromParent();
    changed = true;
  }
  return changed;
}

void recognizeMinMax(llvm::Function& function) {
  for (llvm::Instruction& select : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (!llvm::isa<llvm::SelectInst>(select) || !select.getType()->isIntegerTy()) continue;
    llvm::Value* a = nullptr;
    llvm::Value* b = nullptr;
    const llvm::SelectPatternFlavor flavor = llvm::matchSelectPattern(&select, a, b).Flavor;
    const bool isAbs = flavor == llvm::SPF_ABS;
    if (!isAbs && !llvm::SelectPatternResult::isMinOrMax(flavor)) continue;
    llvm::IRBuilder<> builder(&select);
    llvm::Value* result = builder.CreateBinaryIntrinsic(isAbs ? llvm::Intrinsic::abs
                                                              : llvm::getMinMaxIntrinsic(flavor),
                                                        a, isAbs ? builder.getFalse() : b);
    if (llvm::isa<llvm::Instruction>(result)) result->takeName(&select);
    select.replaceAllUsesWith(result);
    select.eraseFromParent();
  }
}

bool unrollPrivateLoops(const Analyses& analyses) {
  return unrollEach(analyses,
                    [&](llvm::Loop& loop) { return copiesToUnroll(loop, analyses.evolution); });
}

bool unrollSwappingLoops(const Analyses& analyses) {
  return unrollEach(analyses, [&](const llvm::Loop& loop) {
    const bool isCounted = analyses.evolution.getSmallConstantTripCount(&loop) > 0;
    return isCounted ? periodOfPointers(loop) : 0;
  });
}

bool foldUnreachedExits(const Analyses& analyses) {
  std::vector<std::pair<llvm::BranchInst*, bool>> decided;
  for (const llvm::Loop* loop : analyses.loops.getLoopsInPreorder()) {
    llvm::SmallVector<llvm::BasicBlock*> exiting;
    loop->getExitingBlocks(exiting);
    if (exiting.size() < 2) continue;
    for (llvm::BasicBlock* block : exiting) {
      auto* branch = llvm::dyn_cast<llvm::BranchInst>(block->getTerminator());
      const auto comesFirst = [&](const llvm::BasicBlock* other) {
        return preempts(*loop, other, block, analyses);
      };
      if (branch != nullptr && analyses.loops.getLoopFor(block) == loop &&
          llvm::any_of(exiting, comesFirst))
        decided.emplace_back(branch, loop->contains(branch->getSuccessor(0)));
    }
  }
  for (const auto& [branch, stays] : decided)
    branch->setCondition(llvm::ConstantInt::getBool(branch->getContext(), stays));
  return !decided.empty();
}

void hoistIndexArithmetic(const Analyses& analyses) {
  const auto outermostFirst = analyses.loops.getLoopsInPreorder();
  for (llvm::Loop* loop : llvm::reverse(outermostFirst)) {
    IndexHoister(*loop, analyses).run();
    analyses.evolution.forgetBlockAndLoopDispositions();
  }
  analyses.evolution.forgetAllLoops();
}

} // namespace loopswap::raising
