// Fences on the operands of a region's original and of its helpers, which keep LLVM from folding
// them unseen.
//
// Constants appear as the host is inlined and unrolled, long after the region was copied. A fence
// costs the optimizer nothing and is copied with its operation, so each copy can be checked for
// what it has learned. The fences are gone before the vectorizer runs.
#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/PassManager.h>

namespace loopswap::embed {

/// Fences each operation that `roundsByOperands`, unless an inner region has. The fences are tagged
/// with `tag`, which `RegionTable::relyingOn` explains.
void fenceOperands(llvm::ArrayRef<llvm::BasicBlock*> blocks, unsigned tag);
bool isFence(const llvm::Value& value);
llvm::SmallSetVector<llvm::CallInst*, 8> operationsBehind(llvm::ArrayRef<llvm::CallInst*> fences);
void removeFences(llvm::ArrayRef<llvm::CallInst*> fences);
/// Call once fences are gone. A fence hides that a product is a square, and LLVM asks only once
/// whether the operand of a `sqrt` can be negative. Unless it cannot, the loop stays scalar.
void simplifyUnfenced(llvm::Function& host, llvm::FunctionAnalysisManager& analyses);

} // namespace loopswap::embed
