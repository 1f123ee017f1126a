#include "passes/embed/classify_inputs.h"

#include "passes/embed/loop_values.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace loopswap::embed {
namespace {

using namespace llvm;
using protocol::InputRole;

class Classifier {
public:
  Classifier(RegionCopy& region, const LoopInfo& loops) : region_(region), loops_(loops) {}

  void classify() {
    findData();
    for (Input& input : region_.inputs)
      if (input.type->isPointerTy()) input.role = InputRole::Pointer;
    for (const Instruction& instruction : instructions(*region_.copy)) {
      if (const Value* address = getLoadStorePointerOperand(&instruction)) followIndex(address);
      if (const auto* fill = dyn_cast<MemIntrinsic>(&instruction))
        for (const Value* operand : fill->args())
          if (!operand->getType()->isIntegerTy(8)) followIndex(operand);
      if (isa<BranchInst, SwitchInst, SelectInst>(instruction))
        followCondition(instruction.getOperand(0));
    }
  }

private:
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

  void followCondition(const Value* condition) {
    if (!data_.contains(condition)) return followIndex(condition);
    const auto* test = dyn_cast<Instruction>(condition);
    if (!conditions_.insert(test).second) return;
    if (isa<ICmpInst>(test)) {
      for (const unsigned side : {0U, 1U})
        if (isCounter(test->getOperand(side)) && !data_.contains(test->getOperand(1 - side)))
          followIndex(test->getOperand(1 - side));
    } else if (test->getType()->isIntegerTy(1) && isa<BinaryOperator, SelectInst, PHINode>(test)) {
      for (const Value* operand : test->operands()) followCondition(operand);
    }
  }

  /// `scales` says that the value multiplies or divides something that changes in the region.
  void followIndex(const Value* value, bool scales = false) {
    const auto* step = dyn_cast<Instruction>(value);
    if (step == nullptr || !followed_[scales ? 1 : 0].insert(step).second) return;
    if (const auto input = region_.inputOf(step)) return mark(region_.inputs[*input], scales);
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
      followIndex(operand, scales || scalesOther || isStepOfCounter(*step, operand));
    }
  }

  [[nodiscard]] bool isStepOfCounter(const Instruction& sum, const Value* operand) const {
    return isa<BinaryOperator, GetElementPtrInst>(sum) && region_.isInvariant(operand) &&
           any_of(sum.users(), [&](const User* user) {
             return loopHeadedBy(user) != nullptr && is_contained(sum.operands(), user);
           });
  }

  static void mark(Input& input, bool scales) {
    if (!input.type->isIntegerTy() || input.role == InputRole::Size) return;
    const bool onlyShifts = input.varies && !scales && !input.type->isIntegerTy(1);
    input.role = onlyShifts ? InputRole::Bound : InputRole::Size;
  }

  RegionCopy& region_;
  const LoopInfo& loops_;
  SmallPtrSet<const Value*, 32> data_;
  SmallPtrSet<const Value*, 16> conditions_;
  std::array<SmallPtrSet<const Value*, 32>, 2> followed_;
};

} // namespace

void classifyInputs(RegionCopy& region, const LoopInfo& loops) {
  Classifier(region, loops).classify();
}

} // namespace loopswap::embed
