// Calls of the runtime's exact vector math: see protocol/vector_math.h.
#pragma once

#include "passes/lower/function_builder.h"

namespace loopswap {

/// Computes a call of libm in the active lanes. The operands are vectors.
llvm::CallInst* emitVectorMathCall(FunctionBuilder& function, const ExprNode& node,
                                   const std::vector<llvm::Value*>& operands);

} // namespace loopswap
