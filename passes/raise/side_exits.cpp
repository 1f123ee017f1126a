#include "passes/raise/side_exits.h"

#include "passes/raise/operations.h"
#include "protocol/side_exits.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

namespace loopswap::raising {
namespace {

constexpr const char* markerName = "loopswap.side_exit";

/// The line is an argument too, so that markers of different lines are never merged.
void addMarker(llvm::Instruction& before, const llvm::DebugLoc& source) {
  llvm::IRBuilder<> builder(&before);
  builder.SetCurrentDebugLocation(source);
  llvm::CallInst* marker =
      builder.CreateCall(before.getModule()->getOrInsertFunction(markerName, builder.getVoidTy(),
                                                                 builder.getInt32Ty()),
                         {builder.getInt32(source ? source.getLine() : 0)});
  marker->setOnlyAccessesInaccessibleMemory();
  marker->setDoesNotThrow();
}

using Blocks = llvm::SetVector<llvm::BasicBlock*>;

/// The blocks from which the region can return without passing a marker.
Blocks blocksThatMayStay(llvm::Function& function) {
  Blocks found;
  const auto add = [&](llvm::BasicBlock* block) {
    if (llvm::none_of(*block, isSideExit)) found.insert(block);
  };
  for (llvm::BasicBlock& block : function)
    if (llvm::isa<llvm::ReturnInst>(block.getTerminator())) add(&block);
  for (std::size_t next = 0; next < found.size();)
    llvm::for_each(llvm::predecessors(found[next++]), add);
  return found;
}

/// The nearest marker from this block on, or null.
const llvm::Instruction* markerAfter(llvm::BasicBlock& start) {
  Blocks reached;
  reached.insert(&start);
  for (std::size_t next = 0; next < reached.size(); ++next) {
    llvm::BasicBlock& block = *reached[next];
    if (const auto marker = llvm::find_if(block, isSideExit); marker != block.end())
      return &*marker;
    reached.insert_range(llvm::successors(&block));
  }
  return nullptr;
}

/// An integer that is computed from a load, and goes into an address.
bool isLoadedSubscript(const llvm::Value& value) {
  const llvm::Value* source = &value;
  while (llvm::isa<llvm::SExtInst, llvm::ZExtInst, llvm::BinaryOperator, llvm::MinMaxIntrinsic>(
      source))
    source = llvm::cast<llvm::Instruction>(source)->getOperand(0);
  return llvm::isa<llvm::LoadInst>(source) && feedsAnAddress(value);
}

/// Clamps each subscript that a side exit tests to the range that the test lets through. That
/// changes no value, and gives the guard the range of the array without reading any subscript.
class SubscriptClamper {
public:
  SubscriptClamper(llvm::BasicBlock& passed, const llvm::DominatorTree& dominators)
      : passed_(passed), dominators_(dominators) {}

  void assume(llvm::Value* condition, bool value) {
    namespace pattern = llvm::PatternMatch;
    llvm::Value* a = nullptr;
    llvm::Value* b = nullptr;
    llvm::CmpPredicate predicate;
    const llvm::APInt* limit = nullptr;
    if (value ? match(condition, pattern::m_LogicalAnd(pattern::m_Value(a), pattern::m_Value(b)))
              : match(condition, pattern::m_LogicalOr(pattern::m_Value(a), pattern::m_Value(b)))) {
      assume(a, value);
      assume(b, value);
    } else if (match(condition,
                     pattern::m_c_ICmp(predicate, pattern::m_Value(a), pattern::m_APInt(limit)))) {
      clamp(*a,
            value ? llvm::CmpInst::Predicate(predicate)
                  : llvm::CmpInst::getInversePredicate(predicate),
            *limit);
    }
  }

private:
  void clamp(llvm::Value& tested, llvm::CmpInst::Predicate holds, const llvm::APInt& limit) {
    llvm::Value*& subscript = latest_.try_emplace(&tested, &tested).first->second;
    const llvm::ConstantRange range = llvm::ConstantRange::makeExactICmpRegion(holds, limit);
    if (llvm::ICmpInst::isEquality(holds) || range.isEmptySet() || !isLoadedSubscript(*subscript))
      return;
    const bool isCeiling = llvm::ICmpInst::isLT(holds) || llvm::ICmpInst::isLE(holds);
    const bool isSigned = llvm::CmpInst::isSigned(holds);
    if (!isCeiling && !isSigned) return;
    const auto [operation, bound] =
        !isSigned   ? std::pair(llvm::Intrinsic::umin, range.getUnsignedMax())
        : isCeiling ? std::pair(llvm::Intrinsic::smin, range.getSignedMax())
                    : std::pair(llvm::Intrinsic::smax, range.getSignedMin());
    llvm::IRBuilder<> builder(passed_.getTerminator());
    llvm::Value* clamped =
        builder.CreateBinaryIntrinsic(operation, subscript, builder.getInt(bound));
    subscript->replaceUsesWithIf(
        clamped, [&](llvm::Use& use) { return dominators_.dominates(clamped, use); });
    subscript = clamped;
  }

  llvm::BasicBlock& passed_;
  const llvm::DominatorTree& dominators_;
  llvm::SmallDenseMap<llvm::Value*, llvm::Value*> latest_;
};

/// Makes side `leaving` of the branch go through a marker to the other side. Returns the block in
/// which the two meet.
llvm::BasicBlock* rejoin(llvm::BranchInst& branch, unsigned leaving, const llvm::DebugLoc& source) {
  llvm::BasicBlock* from = branch.getParent();
  llvm::BasicBlock* onward = branch.getSuccessor(1 - leaving);
  const auto blockBefore = [&](llvm::BasicBlock* next) {
    llvm::BasicBlock* block = llvm::BasicBlock::Create(from->getContext(), "", from->getParent());
    llvm::IRBuilder<>(block).CreateBr(next);
    return block;
  };
  llvm::BasicBlock* joined = blockBefore(onward);
  onward->replacePhiUsesWith(from, joined);
  // A latch carries its loop's line and properties.
  joined->getTerminator()->copyMetadata(branch, {llvm::LLVMContext::MD_loop});
  branch.setMetadata(llvm::LLVMContext::MD_loop, nullptr);
  llvm::BasicBlock* marked = blockBefore(joined);
  addMarker(*marked->getTerminator(), source);
  branch.getSuccessor(leaving)->removePredecessor(from, /*KeepOneInputPHIs=*/true);
  branch.setSuccessor(leaving, marked);
  branch.setSuccessor(1 - leaving, joined);
  return joined;
}

} // namespace

bool markSideExits(llvm::Function& function, Failures failures) {
  bool marksFailure = false;
  for (llvm::BasicBlock& block : function) {
    auto* exit = llvm::dyn_cast<llvm::ReturnInst>(block.getTerminator());
    if (exit == nullptr) continue;
    const auto* number = llvm::dyn_cast<llvm::ConstantInt>(exit->getReturnValue());
    const bool fails =
        failures == Failures::AreSideExits && exit->hasMetadata(protocol::failureMetadataName);
    marksFailure |= fails;
    if (fails || (number != nullptr && number->getSExtValue() == protocol::declinedExit))
      addMarker(*exit, exit->getDebugLoc());
  }
  return marksFailure;
}

bool isSideExit(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  return call != nullptr && call->getCalledOperand()->getName() == markerName;
}

bool holdsSideExit(const llvm::Loop& loop) {
  return llvm::any_of(loop.blocks(), [](const llvm::BasicBlock* block) {
    return llvm::any_of(*block, isSideExit);
  });
}

bool mayLeaveBefore(const llvm::Instruction& instruction, const llvm::Loop& loop,
                    const llvm::DominatorTree& dominators) {
  const llvm::Function* marker = instruction.getModule()->getFunction(markerName);
  return marker != nullptr && llvm::any_of(marker->users(), [&](const llvm::User* user) {
           const auto* exit = llvm::cast<llvm::Instruction>(user);
           return loop.contains(exit) && !dominators.dominates(&instruction, exit);
         });
}

void moveSideExitsIntoLoops(llvm::Function& function) {
  const Blocks staying = blocksThatMayStay(function);
  if (!staying.contains(&function.getEntryBlock()))
    if (const llvm::Instruction* marker = markerAfter(function.getEntryBlock()))
      refuse(*marker, "with these sizes and flags, every call takes the side exit here");

  struct Test {
    llvm::BranchInst* branch;
    bool passingValue;
    llvm::BasicBlock* passed;
  };
  std::vector<Test> tests;
  for (llvm::BasicBlock& block : function) {
    auto* branch = llvm::dyn_cast<llvm::BranchInst>(block.getTerminator());
    if (branch == nullptr || !branch->isConditional() || !staying.contains(&block)) continue;
    const unsigned side = staying.contains(branch->getSuccessor(0)) ? 1 : 0;
    if (staying.contains(branch->getSuccessor(side))) continue;
    if (const llvm::Instruction* marker = markerAfter(*branch->getSuccessor(side)))
      tests.push_back({branch, side == 1, rejoin(*branch, side, marker->getDebugLoc())});
  }
  llvm::EliminateUnreachableBlocks(function);
  const llvm::DominatorTree dominators(function);
  for (const auto& [branch, passingValue, passed] : tests)
    SubscriptClamper(*passed, dominators).assume(branch->getCondition(), passingValue);
}

} // namespace loopswap::raising
