// Affine constraints as code: the bounds of loops and the conditions of guards.
#pragma once

#include "passes/lower/function_builder.h"

namespace loopswap {

class BoundsEmitter {
public:
  using Value = llvm::Value;

  explicit BoundsEmitter(FunctionBuilder& function)
      : function_(function), builder_(function.builder()) {}

  /// The first iteration if `sign` is 1, and the last if -1.
  Value* boundOf(const Loop& loop, std::int64_t sign);
  Value* conditionOf(const Constraints& constraints);

  /// The counters around that were read from 64-bit data, and so may be as large as any.
  std::vector<std::string> wideCounters;

private:
  llvm::Type* typeThatHolds(const Constraints& constraints);

  FunctionBuilder& function_;
  llvm::IRBuilder<>& builder_;
};

} // namespace loopswap
