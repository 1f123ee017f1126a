#include "passes/embed/classify_inputs.h"

#include "passes/embed/loop_values.h"
#include "protocol/side_exits.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include <map>
#include <set>

namespace loopswap::embed {
namespace {

using namespace llvm;
using protocol::InputRole;

/// What the value that is being followed goes into.
enum class Purpose : std::uint8_t {
  Address,
  LoopExit,
  Branch,
  Stride, ///< It multiplies or divides something that changes in the region, or sizes an array.
};
constexpr std::size_t purposeCount = 4;

bool isSideExit(const BasicBlock* block) {
  const auto* exit = dyn_cast<ReturnInst>(block->getTerminator());
  return exit != nullptr &&
         (exit->hasMetadata(protocol::failureMetadataName) ||
          cast<ConstantInt>(exit->getReturnValue())->getSExtValue() == protocol::declinedExit);
}

class Classifier {
public:
  Classifier(RegionCopy& region, const LoopInfo& loops) : region_(region), loops_(loops) {}

  void classify() {
    findData();
    for (Input& input : region_.inputs)
      if (input.type->isPointerTy()) input.role = InputRole::Pointer;
    for (const Instruction& instruction : instructions(*region_.copy)) {
      if (const Value* address = getLoadStorePointerOperand(&instruction))
        followIndex(address, Purpose::Address);
      if (const Value* size = allocatedSizeOf(instruction)) followIndex(size, Purpose::Stride);
      if (const auto* fill = dyn_cast<MemIntrinsic>(&instruction))
        for (const Value* operand : fill->args())
          if (!operand->getType()->isIntegerTy(8))
            followIndex(operand,
                        operand == fill->getLength() ? Purpose::LoopExit : Purpose::Address);
      if (isa<BranchInst, SwitchInst, SelectInst>(instruction))
        followCondition(instruction.getOperand(0),
                        endsLoop(instruction) ? Purpose::LoopExit : Purpose::Branch);
    }
    for (const BasicBlock& block : *region_.copy)
      if (any_of(successors(&block), isSideExit))
        followLimits(block.getTerminator()->getOperand(0));
    for (const auto& [index, purposes] : purposes_) classify(region_.inputs[index], purposes);
  }

private:
  [[nodiscard]] bool endsLoop(const Instruction& instruction) const {
    const Loop* loop = loops_.getLoopFor(instruction.getParent());
    return instruction.isTerminator() && loop != nullptr &&
           loop->isLoopExiting(instruction.getParent());
  }

  [[nodiscard]] const Loop* loopHeadedBy(const Value* value) const {
    const auto* phi = dyn_cast<PHINode>(value);
    return phi && loops_.isLoopHeader(phi->getParent()) ? loops_.getLoopFor(phi->getParent())
                                                        : nullptr;
  }

  /// Loads, reals, and recurrences that are not counters, such as a random number's state.
  [[nodiscard]] bool isSourceOfData(const Instruction& instruction) const {
    if (const Loop* loop = loopHeadedBy(&instruction))
      return !isInduction(cast<PHINode>(instruction), *loop);
    return (isa<LoadInst>(instruction) && !region_.inputOf(&instruction)) ||
           instruction.getType()->isFloatingPointTy();
  }

  void findData() {
    SmallVector<const Value*> pending;
    for (const Instruction& instruction : instructions(*region_.copy))
      if (isSourceOfData(instruction)) pending.push_back(&instruction);
    while (!pending.empty())
      if (const Value* value = pending.pop_back_val(); data_.insert(value).second)
        append_range(pending, value->users());
  }

  /// A counter that starts from data, as in a sparse row, still makes its limit a bound.
  [[nodiscard]] bool isCounter(const Value* value) const {
    while (isa<SExtInst, ZExtInst>(value)) value = cast<Instruction>(value)->getOperand(0);
    const Loop* loop = loopHeadedBy(value);
    return loop != nullptr && any_of(value->users(), [&](const User* user) {
             return isa<BinaryOperator>(user) && isa<Constant>(user->getOperand(1)) &&
                    is_contained(user->users(), value);
           });
  }

  void followCondition(const Value* condition, Purpose purpose) {
    if (!data_.contains(condition)) return followIndex(condition, purpose);
    const auto* test = dyn_cast<Instruction>(condition);
    if (!conditions_[std::size_t(purpose)].insert(test).second) return;
    if (isa<ICmpInst>(test)) {
      for (const unsigned side : {0U, 1U})
        if (isCounter(test->getOperand(side)) && !data_.contains(test->getOperand(1 - side)))
          followIndex(test->getOperand(1 - side), purpose);
    } else if (test->getType()->isIntegerTy(1) && isa<BinaryOperator, SelectInst, PHINode>(test)) {
      for (const Value* operand : test->operands()) followCondition(operand, purpose);
    }
  }

  /// What a side exit compares a subscript with is the array's length, and gives the guard its
  /// range.
  void followLimits(const Value* condition) {
    const auto* test = dyn_cast<Instruction>(condition);
    if (test == nullptr || !test->getType()->isIntegerTy(1)) return;
    if (isa<BinaryOperator, SelectInst>(test))
      for (const Value* operand : test->operands()) followLimits(operand);
    if (!isa<ICmpInst>(test)) return;
    for (const unsigned side : {0U, 1U})
      if (followed_[std::size_t(Purpose::Address)].contains(test->getOperand(side)) &&
          !data_.contains(test->getOperand(1 - side)))
        followIndex(test->getOperand(1 - side), Purpose::LoopExit);
  }

  void followIndex(const Value* value, Purpose purpose) {
    const auto* step = dyn_cast<Instruction>(value);
    if (step == nullptr || !followed_[std::size_t(purpose)].insert(step).second) return;
    if (const auto input = region_.inputOf(step)) {
      purposes_[*input].insert(purpose);
      return;
    }
    const unsigned opcode = step->getOpcode();
    const bool multiplies = opcode == Instruction::Mul || opcode == Instruction::Shl;
    // Data may be added to a subscript; anything else that is done to it makes more data.
    const bool addsUp = multiplies || opcode == Instruction::Add || opcode == Instruction::Sub ||
                        isa<GetElementPtrInst, SExtInst, ZExtInst, PHINode>(step);
    if (data_.contains(step) && (!addsUp || isSourceOfData(*step))) return;
    for (const Use& operand : step->operands()) {
      const bool scalesOther = (multiplies || step->isIntDivRem()) &&
                               region_.isInvariant(operand) &&
                               !region_.isInvariant(step->getOperand(1 - operand.getOperandNo()));
      followIndex(operand,
                  scalesOther || isStepOfCounter(*step, operand) ? Purpose::Stride : purpose);
    }
  }

  [[nodiscard]] bool isStepOfCounter(const Instruction& sum, const Value* operand) const {
    return isa<BinaryOperator, GetElementPtrInst>(sum) && region_.isInvariant(operand) &&
           any_of(sum.users(), [&](const User* user) {
             return loopHeadedBy(user) != nullptr && is_contained(sum.operands(), user);
           });
  }

  static void classify(Input& input, const std::set<Purpose>& purposes) {
    if (!input.type->isIntegerTy() || input.role == InputRole::Size) return;
    const bool shapes = purposes.contains(Purpose::Stride) || input.type->isIntegerTy(1);
    input.role = input.varies && !shapes ? InputRole::Bound : InputRole::Size;
    if (shapes) return;
    // A loop's limit is often tested ahead of the loop too.
    if (purposes.contains(Purpose::LoopExit))
      input.use = protocol::SizeUse::Limits;
    else if (!purposes.contains(Purpose::Branch))
      input.use = protocol::SizeUse::Shifts;
  }

  RegionCopy& region_;
  const LoopInfo& loops_;
  SmallPtrSet<const Value*, 32> data_;
  std::array<SmallPtrSet<const Value*, 16>, purposeCount> conditions_;
  std::array<SmallPtrSet<const Value*, 32>, purposeCount> followed_;
  /// By input.
  std::map<unsigned, std::set<Purpose>> purposes_;
};

} // namespace

void classifyInputs(RegionCopy& region, const LoopInfo& loops) {
  Classifier(region, loops).classify();
}

} // namespace loopswap::embed
