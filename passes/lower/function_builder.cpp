#include "passes/lower/function_builder.h"

#include <llvm/IR/Module.h>

namespace loopswap {

FunctionBuilder::FunctionBuilder(const VariantLayout& layout, const std::string& name,
                                 llvm::FunctionType* type)
    : layout_(layout),
      function_(llvm::Function::Create(type, llvm::Function::InternalLinkage, name, layout.module)),
      entry_(llvm::BasicBlock::Create(type->getContext(), "entry", function_)), builder_(entry_) {
  const std::string widest = std::to_string(8 * layout.target.vectorBytes.front());
  function_->addFnAttr("min-legal-vector-width", widest);
  function_->addFnAttr("prefer-vector-width", widest);
  function_->addFnAttr("no-builtins");
  function_->setDoesNotThrow();
  llvm::BasicBlock* start = newBlock("start");
  builder_.CreateBr(start);
  builder_.SetInsertPoint(start);
}

llvm::Type* FunctionBuilder::typeOf(Type type) {
  if (type == Type::F32) return builder_.getFloatTy();
  return type == Type::F64 ? builder_.getDoubleTy() : builder_.getIntNTy(bitsOf(type));
}

llvm::Value* FunctionBuilder::spread(Value* value) {
  return value->getType()->isVectorTy() ? value : builder_.CreateVectorSplat(lanes.width, value);
}

llvm::Value* FunctionBuilder::inputWord(std::uint32_t word) {
  llvm::IRBuilder<> entry = atEntry();
  return entry.CreateLoad(entry.getInt64Ty(),
                          entry.CreateConstGEP1_64(entry.getInt64Ty(), frame, word));
}

/// Its value in lane 0. Outer counters come first, so that their part can leave the inner loops.
llvm::Value* FunctionBuilder::emitAffine(const Affine& affine, llvm::Type* type) {
  if (type == nullptr) type = builder_.getInt64Ty();
  const auto number = [&](std::int64_t value) { return llvm::ConstantInt::getSigned(type, value); };
  Value* sum = nullptr;
  std::int64_t constant = affine.constant();
  for (const auto& [name, value] : bindings) {
    const std::int64_t factor = affine.factorOf(name);
    if (factor == 0) continue;
    if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(value)) {
      constant = checkedAdd(constant, checkedMultiply(factor, known->getSExtValue()));
      continue;
    }
    Value* term = builder_.CreateSExt(value, type);
    if (factor != 1) term = builder_.CreateMul(term, number(factor));
    sum = sum == nullptr ? term : builder_.CreateAdd(sum, term);
  }
  if (sum == nullptr) return number(constant);
  return constant == 0 ? sum : builder_.CreateAdd(sum, number(constant));
}

llvm::Value* FunctionBuilder::emitAcrossLanes(const Affine& affine, llvm::Type* type) {
  const bool wide = type->getIntegerBitWidth() > bitsOf(Type::I64);
  Value* first = builder_.CreateTrunc(emitAffine(affine, wide ? type : nullptr), type);
  const auto step = static_cast<std::uint64_t>(affine.factorOf(lanes.counter));
  if (step == 0) return first;
  std::vector<std::uint64_t> offsets(lanes.width);
  for (unsigned lane = 0; lane < lanes.width; ++lane) offsets[lane] = lane * step;
  Value* steps =
      builder_.CreateSExtOrTrunc(llvm::ConstantDataVector::get(builder_.getContext(), offsets),
                                 llvm::FixedVectorType::get(type, lanes.width));
  return builder_.CreateAdd(spread(first), steps);
}

void FunctionBuilder::emitWhere(Value* condition, bool skipIfNoLane,
                                const std::function<void()>& emit) {
  Value* const outerMask = lanes.mask;
  Value* taken = condition;
  if (const auto* constant = llvm::dyn_cast<llvm::Constant>(condition);
      constant != nullptr && constant->isAllOnesValue()) {
    taken = builder_.getTrue();
  } else if (condition->getType()->isVectorTy()) {
    lanes.mask = outerMask != nullptr ? builder_.CreateLogicalAnd(outerMask, condition) : condition;
    taken = builder_.getTrue();
    if (skipIfNoLane) taken = builder_.CreateOrReduce(lanes.mask);
  }
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(taken)) {
    if (known->isOne()) emit();
  } else {
    llvm::BasicBlock* then = newBlock("then");
    llvm::BasicBlock* after = newBlock("endif");
    builder_.CreateCondBr(taken, then, after);
    builder_.SetInsertPoint(then);
    emit();
    builder_.CreateBr(after);
    builder_.SetInsertPoint(after);
  }
  lanes.mask = outerMask;
}

} // namespace loopswap
