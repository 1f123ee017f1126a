#include "passes/lower/active_lanes.h"

#include <llvm/IR/MDBuilder.h>

namespace loopswap {
namespace {

using llvm::Value;

/// In memory, a vector of conditions would have one bit for each lane.
llvm::Type* storedElementOf(const Value& vector, llvm::IRBuilder<>& builder) {
  llvm::Type* element = vector.getType()->getScalarType();
  return element->isIntegerTy(1) ? builder.getInt8Ty() : element;
}

} // namespace

Value* activeLaneBits(FunctionBuilder& function, Value* condition) {
  llvm::IRBuilder<>& builder = function.builder();
  condition = function.spread(condition);
  if (function.lanes.mask != nullptr)
    condition = builder.CreateLogicalAnd(function.lanes.mask, condition);
  return builder.CreateBitCast(builder.CreateFreeze(condition),
                               builder.getIntNTy(function.lanes.width));
}

void emitSeldom(FunctionBuilder& function, Value* nonZero, const std::function<void()>& emit) {
  llvm::IRBuilder<>& builder = function.builder();
  llvm::BasicBlock* seldom = function.newBlock("seldom");
  llvm::BasicBlock* after = function.newBlock("endif");
  builder.CreateCondBr(builder.CreateIsNotNull(builder.CreateFreeze(nonZero)), seldom, after,
                       llvm::MDBuilder(builder.getContext()).createUnlikelyBranchWeights());
  builder.SetInsertPoint(seldom);
  emit();
  builder.CreateBr(after);
  builder.SetInsertPoint(after);
}

void forEachLane(FunctionBuilder& function, Value* laneBits, const std::vector<Value*>& values,
                 const std::function<void(Value*, const std::vector<Value*>&)>& emit) {
  llvm::IRBuilder<>& builder = function.builder();
  std::vector<Value*> arrays(values.size());
  for (std::size_t index = 0; index < values.size(); ++index) {
    Value* vector = values[index];
    if (!vector->getType()->isVectorTy()) continue;
    llvm::Type* stored = vector->getType()->getWithNewType(storedElementOf(*vector, builder));
    arrays[index] = function.atEntry().CreateAlloca(stored);
    builder.CreateStore(builder.CreateZExt(vector, stored), arrays[index]);
  }

  llvm::BasicBlock* before = builder.GetInsertBlock();
  llvm::BasicBlock* head = function.newBlock("lanes");
  llvm::BasicBlock* body = function.newBlock("lane");
  llvm::BasicBlock* after = function.newBlock("endlanes");
  builder.CreateBr(head);
  builder.SetInsertPoint(head);
  llvm::PHINode* left = builder.CreatePHI(laneBits->getType(), 2);
  left->addIncoming(laneBits, before);
  builder.CreateCondBr(builder.CreateIsNotNull(left), body, after);

  builder.SetInsertPoint(body);
  Value* lane = builder.CreateZExtOrTrunc(
      builder.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, left, builder.getTrue()),
      builder.getInt64Ty());
  std::vector<Value*> own = values;
  for (std::size_t index = 0; index < values.size(); ++index) {
    if (arrays[index] == nullptr) continue;
    llvm::Type* element = storedElementOf(*values[index], builder);
    own[index] = builder.CreateTrunc(
        builder.CreateLoad(element, builder.CreateGEP(element, arrays[index], lane)),
        values[index]->getType()->getScalarType());
  }
  emit(lane, own);
  Value* one = llvm::ConstantInt::get(left->getType(), 1);
  left->addIncoming(builder.CreateAnd(left, builder.CreateSub(left, one)),
                    builder.GetInsertBlock());
  builder.CreateBr(head);
  builder.SetInsertPoint(after);
}

} // namespace loopswap
