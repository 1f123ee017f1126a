// Calls that take or give more than one real: complex arithmetic, `sincos`, `frexp` and the others
// of passes/raise/library_call_kinds.h. The original keeps them as they are. So that a region has
// only scalar inputs and outputs, each call stands in one block with the instructions that pack its
// operand or unpack its results.
#pragma once

#include <llvm/IR/Instructions.h>

namespace loopswap::embed {

bool isCompoundCall(const llvm::CallBase& call);

/// Whether it is such a call, or packs or unpacks for one, and all of these are in its block.
bool isPartOfCompoundCall(const llvm::Instruction& instruction);

/// Moves the packing and unpacking next to the calls.
void gatherCompoundCalls(llvm::Function& function);

/// Sends the calls of `sincos` and `frexp` through a function that returns both results, and stores
/// those. The plugin then sees every store. LLVM inlines that function again.
void returnPointerResults(llvm::Module& module, bool optimizing);

/// For a call of `llvm.sincos`, which LLVM could fold: has it call the library instead.
void callSincosOfLibrary(llvm::CallInst& call);

/// For a region's copy. Replaces the functions of `returnPointerResults` by intrinsics, and says
/// which calls have no effects.
void describeCompoundCalls(llvm::Function& copy);

/// The function whose very definition a variant must call for the same result; null if any will do.
llvm::Function* boundFunctionOf(llvm::CallInst& call);

} // namespace loopswap::embed
