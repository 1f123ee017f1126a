// Settles, before a nest is copied, every choice of rounding that the compiler would make later.
#pragma once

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

/// Call once the nest is copied. Keeps the compiler from turning pow into a product, which rounds
/// differently, when it later learns the value of an operand.
void keepPowerCalls(llvm::Loop& nest);

} // namespace loopswap::embed
