#include "passes/lower/fence_masked_stores.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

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

} // namespace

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
