#include "passes/embed/stack_arrays.h"

#include "passes/embed/host_memory.h"
#include "passes/embed/loop_values.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

bool isCallOf(Intrinsic::ID intrinsic, const Value& value) {
  const auto* call = dyn_cast<IntrinsicInst>(&value);
  return call != nullptr && call->getIntrinsicID() == intrinsic;
}

/// What `alloca` returns stays valid in the next iteration, beside that iteration's own block.
bool mayOutliveIteration(const AllocaInst& array, const Loop& nest) {
  SmallSetVector<const Value*, 16> derived;
  derived.insert(&array);
  for (std::size_t next = 0; next < derived.size(); ++next)
    for (const User* user : derived[next]->users())
      if (isa<GetElementPtrInst, PHINode, SelectInst>(user)) derived.insert(user);
  // An array of the language is released with its scope, wherever its address is kept.
  const bool hasScope =
      any_of(make_range(array.getParent()->begin(), array.getIterator()),
             [](const Instruction& each) { return isCallOf(Intrinsic::stacksave, each); });
  if (!hasScope && any_of(instructionsOf(nest), [&](const Instruction& each) {
        return isa<StoreInst>(each) && derived.contains(each.getOperand(0));
      }))
    return true;
  return any_of(nest.getLoopsInPreorder(), [&](const Loop* loop) {
    return loop->contains(&array) && any_of(loop->getHeader()->phis(), [&](const PHINode& phi) {
             return derived.contains(&phi);
           });
  });
}

void fixSize(AllocaInst& array) {
  Type* element = array.getAllocatedType();
  Value* length = array.getArraySize();
  const auto* known = dyn_cast<ConstantInt>(length);
  const std::uint64_t elementBytes = array.getDataLayout().getTypeAllocSize(element);
  const std::uint64_t room = known ? known->getZExtValue()
                                   : largestPrivateArray / std::max<std::uint64_t>(elementBytes, 1);
  BasicBlock& entry = array.getFunction()->getEntryBlock();
  IRBuilder<> builder(&entry, entry.begin());
  AllocaInst* fixed = builder.CreateAlloca(ArrayType::get(element, room));
  fixed->setAlignment(array.getAlign());
  fixed->takeName(&array);
  builder.SetInsertPoint(&array);
  builder.CreateLifetimeStart(fixed);
  if (known == nullptr) {
    Value* isTooLong = builder.CreateICmpUGT(builder.CreateZExt(length, builder.getInt64Ty()),
                                             builder.getInt64(room));
    builder.SetInsertPoint(SplitBlockAndInsertIfThen(isTooLong, array.getIterator(), false));
    // Any call that no region can hold would do.
    builder.CreateIntrinsic(Intrinsic::debugtrap, {})->setDebugLoc(array.getDebugLoc());
  }
  array.replaceAllUsesWith(fixed);
  array.eraseFromParent();
}

} // namespace

bool managesStack(const Instruction& instruction) {
  const auto* array = dyn_cast<AllocaInst>(&instruction);
  return (array != nullptr && !array->isStaticAlloca()) ||
         isCallOf(Intrinsic::stacksave, instruction) ||
         isCallOf(Intrinsic::stackrestore, instruction);
}

void fixStackArrays(const Loop& nest) {
  SmallVector<AllocaInst*> arrays;
  SmallVector<Instruction*> saves;
  const auto restoresInside = [&](const User* user) {
    return isCallOf(Intrinsic::stackrestore, *user) && nest.contains(cast<Instruction>(user));
  };
  for (Instruction& instruction : instructionsOf(nest))
    if (auto* array = dyn_cast<AllocaInst>(&instruction)) {
      if (!array->getAllocatedType()->isScalableTy() && !mayOutliveIteration(*array, nest))
        arrays.push_back(array);
    } else if (isCallOf(Intrinsic::stacksave, instruction) &&
               all_of(instruction.users(), restoresInside)) {
      saves.push_back(&instruction);
    }
  for (Instruction* save : saves) {
    for (User* restore : make_early_inc_range(save->users()))
      cast<Instruction>(restore)->eraseFromParent();
    save->eraseFromParent();
  }
  for (AllocaInst* array : arrays) fixSize(*array);
}

} // namespace loopswap::embed
