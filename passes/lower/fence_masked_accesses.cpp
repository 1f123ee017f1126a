#include "passes/lower/fence_masked_accesses.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/KnownBits.h>

namespace loopswap {
namespace {

/// The fence costs no instruction, but takes only reals, so the lanes pass it as whole floats.
llvm::Value* fenced(llvm::Value* vector, llvm::IRBuilder<>& builder) {
  constexpr unsigned registerBits = 128;
  const unsigned lanes = llvm::cast<llvm::FixedVectorType>(vector->getType())->getNumElements();
  const unsigned laneBits = vector->getType()->getScalarSizeInBits();
  const auto bits =
      static_cast<unsigned>(llvm::alignTo(std::uint64_t{lanes} * laneBits, registerBits));
  llvm::Value* padded = builder.CreateShuffleVector(
      vector, llvm::createSequentialMask(0, lanes, (bits / laneBits) - lanes));
  llvm::Type* floats = llvm::FixedVectorType::get(builder.getFloatTy(), bits / 32);
  // Poison in one lane would spread to all those in its float.
  llvm::Value* passed = builder.CreateArithmeticFence(
      builder.CreateBitCast(builder.CreateFreeze(padded), floats), floats);
  return builder.CreateShuffleVector(builder.CreateBitCast(passed, padded->getType()),
                                     llvm::createSequentialMask(0, lanes, 0));
}

/// The type of the vector that it moves, or null if it is no masked access.
llvm::FixedVectorType* maskedVectorOf(const llvm::IntrinsicInst& call) {
  switch (call.getIntrinsicID()) {
  case llvm::Intrinsic::masked_load:
  case llvm::Intrinsic::masked_gather: return llvm::cast<llvm::FixedVectorType>(call.getType());
  case llvm::Intrinsic::masked_store:
    return llvm::cast<llvm::FixedVectorType>(call.getArgOperand(0)->getType());
  default: return nullptr;
  }
}

bool isPartlyConstant(const llvm::Value& mask, unsigned lanes, const llvm::DataLayout& layout) {
  return !llvm::isa<llvm::Constant>(mask) && llvm::any_of(llvm::seq(lanes), [&](unsigned lane) {
    return llvm::computeKnownBits(&mask, llvm::APInt::getOneBitSet(lanes, lane), layout).isZero();
  });
}

} // namespace

void fencePartlyConstantMasks(llvm::Module& module, unsigned registerBits) {
  const llvm::DataLayout& layout = module.getDataLayout();
  for (llvm::Function& function : module)
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
      llvm::FixedVectorType* vector = call != nullptr ? maskedVectorOf(*call) : nullptr;
      if (vector == nullptr || layout.getTypeSizeInBits(vector) <= registerBits) continue;
      llvm::Use& mask = call->getArgOperandUse(call->getType()->isVoidTy() ? 2 : 1);
      if (!isPartlyConstant(*mask, vector->getNumElements(), layout)) continue;
      llvm::IRBuilder<> builder(call);
      llvm::Value* wide = builder.CreateSExt(mask, vector->getWithNewType(builder.getInt32Ty()));
      mask = builder.CreateIsNeg(fenced(wide, builder));
    }
}

void fenceMaskedStores(llvm::Module& module) {
  for (llvm::Function& function : module)
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* store = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
      if (store == nullptr || store->getIntrinsicID() != llvm::Intrinsic::masked_store) continue;
      llvm::Value* vector = store->getArgOperand(0);
      if (!vector->getType()->isIntOrIntVectorTy() ||
          vector->getType()->getScalarSizeInBits() >= 64)
        continue;
      llvm::IRBuilder<> builder(store);
      store->setArgOperand(0, fenced(vector, builder));
    }
}

} // namespace loopswap
