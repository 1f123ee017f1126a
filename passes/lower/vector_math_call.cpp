#include "passes/lower/vector_math_call.h"

#include "protocol/vector_math.h"

#include <llvm/IR/Module.h>

#include <fmt/format.h>

namespace loopswap {
namespace {

using llvm::Value;

/// A routine takes its operands in memory, which would keep LLVM from merging equal calls or moving
/// one out of a loop. So this function takes the operands and the active lanes as values, and is
/// inlined only after the clean-up.
llvm::Function* defineAdapter(const VariantLayout& layout, const ExprNode& node,
                              const std::string& name, llvm::FunctionType* type) {
  FunctionBuilder adapter(layout, name, type);
  llvm::Function& function = adapter.function();
  function.addFnAttr(llvm::Attribute::AlwaysInline);
  llvm::IRBuilder<>& builder = adapter.builder();
  llvm::Type* real = adapter.typeOf(node.type);
  llvm::PointerType* pointer = builder.getPtrTy();

  const unsigned width = llvm::cast<llvm::FixedVectorType>(type->getReturnType())->getNumElements();
  const std::int64_t bytes = width * bytesOf(node.type);
  const std::int64_t registerBytes = bytes > Target::widestPlainBytes
                                         ? layout.target.vectorBytes.front()
                                         : Target::widestPlainBytes;
  const auto padded =
      static_cast<unsigned>(ceilDivide(bytes, registerBytes) * registerBytes / bytesOf(node.type));
  const auto newArray = [&] {
    llvm::AllocaInst* array =
        adapter.atEntry().CreateAlloca(llvm::FixedVectorType::get(real, padded));
    array->setAlignment(llvm::Align(static_cast<std::uint64_t>(registerBytes)));
    return array;
  };

  llvm::AllocaInst* results = newArray();
  std::array<Value*, 2> arrays;
  arrays.fill(llvm::ConstantPointerNull::get(pointer));
  std::vector<int> repeated(padded);
  for (unsigned lane = 0; lane < padded; ++lane) repeated[lane] = static_cast<int>(lane % width);
  for (unsigned index = 0; index < node.operands.size(); ++index) {
    arrays.at(index) = newArray();
    builder.CreateAlignedStore(builder.CreateShuffleVector(function.getArg(index), repeated),
                               arrays[index], results->getAlign());
  }
  llvm::FunctionCallee scalar = layout.module.getOrInsertFunction(
      node.name, llvm::FunctionType::get(real, std::vector(node.operands.size(), real), false));
  const llvm::FunctionCallee routine = layout.module.getOrInsertFunction(
      protocol::vectorMathSymbol(node.name, registerBytes), builder.getVoidTy(), pointer, pointer,
      pointer, builder.getInt64Ty(), pointer);
  builder
      .CreateCall(routine, {results, arrays[0], arrays[1],
                            function.getArg(type->getNumParams() - 1), scalar.getCallee()})
      ->setDoesNotThrow();
  builder.CreateRet(builder.CreateAlignedLoad(type->getReturnType(), results, results->getAlign()));
  return &function;
}

} // namespace

llvm::CallInst* emitVectorMathCall(FunctionBuilder& function, const ExprNode& node,
                                   const std::vector<Value*>& operands) {
  llvm::IRBuilder<>& builder = function.builder();
  const unsigned width = function.lanes.width;
  Value* const mask = function.lanes.mask;
  llvm::Type* vector = operands.front()->getType();
  std::vector<Value*> arguments;
  arguments.reserve(operands.size() + 1);
  // An inactive lane could hold a denormal number, with which some processors compute slowly.
  for (Value* operand : operands)
    arguments.push_back(
        mask == nullptr ? operand
                        : builder.CreateSelect(mask, operand, llvm::ConstantFP::get(vector, 1)));
  llvm::Type* bits = builder.getIntNTy(width);
  arguments.push_back(builder.CreateZExt(mask == nullptr ? llvm::Constant::getAllOnesValue(bits)
                                                         : builder.CreateBitCast(mask, bits),
                                         builder.getInt64Ty()));

  const std::string name = fmt::format("{}.lanes{}", node.name, width);
  llvm::Function* adapter = function.layout().module.getFunction(name);
  if (adapter == nullptr) {
    std::vector<llvm::Type*> types(operands.size(), vector);
    types.push_back(builder.getInt64Ty());
    adapter =
        defineAdapter(function.layout(), node, name, llvm::FunctionType::get(vector, types, false));
  }
  return builder.CreateCall(adapter, arguments);
}

} // namespace loopswap
