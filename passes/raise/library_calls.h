// Calls that are more than a function of reals with one real result. They become arithmetic where
// that is exact, and otherwise the calls that passes/tree/library_calls.h describes.
#pragma once

#include <string>

namespace llvm {
class CallInst;
class Function;
} // namespace llvm

namespace loopswap::raising {

/// Expands modf, frexp, ldexp, lround and lrint, and splits the calls that take or give two reals.
/// Must come before LLVM can fold a constant operand.
void expandLibraryCalls(llvm::Function& function);

/// A complex product calls the library if both parts are NaNs. This turns that branch into guarded
/// calls, so that the product is straight-line code.
bool guardComplexProducts(llvm::Function& function);

/// The name in the tree of a call that one of these passes has made; empty for any other.
std::string treeNameOf(const llvm::CallInst& call);

} // namespace loopswap::raising
