// Settles the choices of rounding that the compiler would otherwise make for each version apart.
#pragma once

#include <llvm/IR/Instructions.h>
#include <llvm/IR/PassManager.h>

namespace loopswap::embed {

/// Whether the function's target computes an fmuladd with one rounding. Below, that is `fuses`.
bool targetFuses(const llvm::Function& function);

/// Call before the blocks are copied. Fuses the contractible pairs that the target would, and
/// rewrites the powers that LLVM would. Arithmetic that the user lets the compiler reassociate has
/// no fixed bits to keep, and is left for the original to be as fast as ever.
void pinSharedArithmetic(llvm::ArrayRef<llvm::BasicBlock*> blocks,
                         llvm::FunctionAnalysisManager& analyses, bool fuses);

/// Settles all that is still open in the copy.
void pinCopiedArithmetic(llvm::Function& copy, bool fuses);

/// Replaces an fmuladd or a powi by what the backend would make of it, and leaves anything else.
void pinIntrinsic(llvm::Instruction& operation, bool fuses);

/// The libm function that must give the call's result. Null if any would do, or it is no math call.
llvm::FunctionCallee libraryFunctionOf(llvm::CallInst& call);

/// Keeps a math call from being folded or rewritten, at the price of not being vectorized around.
void keepAsCall(llvm::CallInst& call);

} // namespace loopswap::embed
