// Calls of the library's own scalar functions, in each form of passes/tree/library_calls.h.
#pragma once

#include "passes/lower/function_builder.h"

namespace loopswap {

/// The operands are all scalars, or all vectors. For vectors, the function is called once for each
/// active lane, since the others' operands might set errno.
llvm::Value* emitLibraryCall(FunctionBuilder& function, const ExprNode& node,
                             const std::vector<llvm::Value*>& operands);

/// Tells LLVM which effects a call that computes `node` has. Returns the call.
llvm::Value* describeMathCall(llvm::CallInst* call, const ExprNode& node);

} // namespace loopswap
