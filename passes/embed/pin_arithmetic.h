// Settles, before a nest is copied, every choice of rounding that the compiler would make later.
#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/PassManager.h>

namespace llvm {
class Loop;
}

namespace loopswap::embed {

/// Turns each fmuladd and contractible pair into an fma or two operations, as the target would,
/// and rewrites the powers that LLVM would rewrite. Arithmetic that the user lets the compiler
/// reassociate has no fixed bits to keep, and is left for the original to be as fast as ever.
void pinArithmetic(llvm::Loop& nest, llvm::FunctionAnalysisManager& analyses);

/// Does the same for the reassociable arithmetic of a copy.
void pinRelaxedArithmetic(llvm::Function& copy);

/// Call once the nest is copied. A compiler that later learns an operand would work out a call
/// itself, or turn pow into a product, and round otherwise than libm. Returns the functions kept.
llvm::SetVector<llvm::Function*> keepMathCalls(llvm::Loop& nest);

} // namespace loopswap::embed
