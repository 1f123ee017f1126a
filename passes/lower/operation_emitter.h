// Arithmetic and math calls on values that are already emitted, for one value or for all lanes.
#pragma once

#include "passes/lower/function_builder.h"
#include "passes/tree/reduction.h"

namespace loopswap {

class OperationEmitter {
public:
  using Value = llvm::Value;

  explicit OperationEmitter(FunctionBuilder& function)
      : function_(function), builder_(function.builder()) {}

  Value* emitOperation(const ExprNode& node, std::vector<Value*> operands);
  Value* reduceLanes(ReductionKind kind, Value* vector);

  // A square root only notes a negative operand. The function sets errno once, at its end.
  void noteDomainError(Value* nonZeroIfSeen);
  [[nodiscard]] bool mayHaveDomainError() const { return !domainErrors_.empty(); }
  /// Whether one was noted at run time. Null if nothing could have been.
  Value* sawDomainError();

private:
  Value* emitCall(const ExprNode& node, const std::vector<Value*>& operands);
  Value* emitLibmvecCalls(const ExprNode& node, const std::vector<Value*>& operands);
  Value* emitSquareRootSettingErrno(Value* operand);

  FunctionBuilder& function_;
  llvm::IRBuilder<>& builder_;
  /// Non-zero once a square root has seen a negative number; one for each type of operand.
  std::vector<llvm::AllocaInst*> domainErrors_;
};

} // namespace loopswap
