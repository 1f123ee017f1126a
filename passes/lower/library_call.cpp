#include "passes/lower/library_call.h"

#include "passes/lower/active_lanes.h"
#include "passes/tree/library_calls.h"

#include <llvm/IR/Module.h>

#include <fmt/format.h>

namespace loopswap {
namespace {

using llvm::Value;
using Values = std::vector<Value*>;

std::vector<llvm::Type*> typesOf(const Values& values) {
  std::vector<llvm::Type*> types(values.size());
  std::ranges::transform(values, types.begin(), &Value::getType);
  return types;
}

llvm::CallInst* callSymbol(FunctionBuilder& caller, const std::string& symbol, llvm::Type* result,
                           const Values& arguments) {
  llvm::CallInst* call = caller.builder().CreateCall(
      caller.layout().module.getOrInsertFunction(
          symbol, llvm::FunctionType::get(result, typesOf(arguments), false)),
      arguments);
  call->addFnAttr(llvm::Attribute::NoBuiltin);
  return call;
}

/// Gives each of the function's results. On x86-64 a complex float travels as a vector, and a
/// complex double as two doubles. The plugin accepts these calls only where that is so.
Values callFunction(FunctionBuilder& caller, const LibraryFunction& callee, llvm::Type* type,
                    const Values& arguments) {
  llvm::IRBuilder<>& builder = caller.builder();
  switch (callee.signature) {
  case Signature::ResultsInPointers: {
    Value* first = caller.atEntry().CreateAlloca(type);
    Value* second = caller.atEntry().CreateAlloca(type);
    callSymbol(caller, callee.symbol, builder.getVoidTy(), {arguments[0], first, second});
    return {builder.CreateLoad(type, first), builder.CreateLoad(type, second)};
  }
  case Signature::ComplexResult: {
    if (type->isFloatTy()) {
      Value* pair =
          callSymbol(caller, callee.symbol, llvm::FixedVectorType::get(type, 2), arguments);
      return {builder.CreateExtractElement(pair, 0UL), builder.CreateExtractElement(pair, 1)};
    }
    Value* pair = callSymbol(caller, callee.symbol, llvm::StructType::get(type, type), arguments);
    return {builder.CreateExtractValue(pair, 0), builder.CreateExtractValue(pair, 1)};
  }
  case Signature::ComplexOperand:
    if (type->isFloatTy()) {
      Value* pair =
          builder.CreateInsertElement(llvm::FixedVectorType::get(type, 2), arguments[0], 0UL);
      return {callSymbol(caller, callee.symbol, type,
                         {builder.CreateInsertElement(pair, arguments[1], 1)})};
    }
    break;
  case Signature::Plain: break;
  }
  return {callSymbol(caller, callee.symbol, type, arguments)};
}

/// `parameters` are a vector for each argument, and then the lanes' bits.
Values callForEachLane(FunctionBuilder& caller, const LibraryFunction& callee, llvm::Type* vector,
                       Values parameters) {
  llvm::IRBuilder<>& builder = caller.builder();
  Value* const laneBits = parameters.back();
  parameters.pop_back();
  Values results(callee.part ? 2 : 1);
  for (Value*& array : results) array = caller.atEntry().CreateAlloca(vector);
  llvm::Type* element = vector->getScalarType();
  forEachLane(caller, laneBits, parameters, [&](Value* lane, const Values& arguments) {
    const Values own = callFunction(caller, callee, element, arguments);
    for (const auto [value, array] : llvm::zip(own, results))
      builder.CreateStore(value, builder.CreateGEP(element, array, lane));
  });
  for (Value*& result : results) result = builder.CreateLoad(vector, result);
  return results;
}

/// A function that takes values and returns a struct of all results, so that LLVM can merge the
/// calls for two parts. The loop over lanes stays out of line, which keeps a variant's code small.
llvm::Function* adapterFor(const VariantLayout& layout, const LibraryFunction& callee,
                           llvm::Type* result, const Values& arguments) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(result);
  const std::string name = vector != nullptr
                               ? fmt::format("{}.each{}", callee.symbol, vector->getNumElements())
                               : callee.symbol + ".results";
  if (llvm::Function* known = layout.module.getFunction(name)) return known;
  llvm::Type* all = llvm::StructType::get(result->getContext(),
                                          std::vector<llvm::Type*>(callee.part ? 2 : 1, result));
  FunctionBuilder adapter(layout, name, llvm::FunctionType::get(all, typesOf(arguments), false));
  llvm::Function& function = adapter.function();
  function.addFnAttr(vector != nullptr ? llvm::Attribute::NoInline : llvm::Attribute::AlwaysInline);
  Values parameters;
  for (llvm::Argument& parameter : function.args()) parameters.push_back(&parameter);
  const Values results = vector != nullptr ? callForEachLane(adapter, callee, result, parameters)
                                           : callFunction(adapter, callee, result, parameters);
  adapter.builder().CreateAggregateRet(results.data(), static_cast<unsigned>(results.size()));
  return &function;
}

/// `laneBits` is null for scalars.
Value* emitUnguardedCall(FunctionBuilder& function, const ExprNode& node, Values arguments,
                         Value* laneBits) {
  const LibraryFunction callee = libraryFunctionOf(node);
  llvm::Type* result = arguments[0]->getType()->getWithNewType(function.typeOf(node.type));
  if (laneBits == nullptr && callee.signature == Signature::Plain)
    return describeMathCall(callSymbol(function, callee.symbol, result, arguments), node);
  if (laneBits != nullptr) arguments.push_back(laneBits);
  llvm::IRBuilder<>& builder = function.builder();
  llvm::CallInst* call =
      builder.CreateCall(adapterFor(function.layout(), callee, result, arguments), arguments);
  return builder.CreateExtractValue(describeMathCall(call, node), callee.part.value_or(0));
}

} // namespace

Value* emitLibraryCall(FunctionBuilder& function, const ExprNode& node, const Values& operands) {
  llvm::IRBuilder<>& builder = function.builder();
  const bool guarded = isGuardedCall(node);
  Value* const condition = guarded ? operands[0] : builder.getTrue();
  Value* const laneBits =
      operands[0]->getType()->isVectorTy() ? activeLaneBits(function, condition) : nullptr;
  if (!guarded) return emitUnguardedCall(function, node, operands, laneBits);

  Value* const usual = operands[1];
  Value* const result = function.atEntry().CreateAlloca(usual->getType());
  builder.CreateStore(usual, result);
  emitSeldom(function, laneBits != nullptr ? laneBits : condition, [&] {
    Value* called = emitUnguardedCall(
        function, node, {operands.begin() + guardOperandCount, operands.end()}, laneBits);
    builder.CreateStore(builder.CreateSelect(condition, called, usual), result);
  });
  return builder.CreateLoad(usual->getType(), result);
}

Value* describeMathCall(llvm::CallInst* call, const ExprNode& node) {
  // LLVM would otherwise replace some calls by code that rounds differently.
  call->addFnAttr(llvm::Attribute::NoBuiltin);
  call->addFnAttr(llvm::Attribute::WillReturn);
  call->setDoesNotThrow();
  if (node.bits != 0 && !node.relaxed)
    call->setOnlyAccessesInaccessibleMemory();
  else
    call->setDoesNotAccessMemory();
  return call;
}

} // namespace loopswap
