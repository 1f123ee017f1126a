// Scalar work for some lanes of a vector: finding them, branching if there are any, and looping
// over them.
#pragma once

#include "passes/lower/function_builder.h"

namespace loopswap {

/// An integer with a bit for each lane, which is set if the lane is active and `condition` holds.
llvm::Value* activeLaneBits(FunctionBuilder& function, llvm::Value* condition);

/// Branches to what `emit` emits if the integer is not zero. The branch is marked as unlikely, so
/// that the spills which it needs stay out of the usual path.
void emitSeldom(FunctionBuilder& function, llvm::Value* nonZero, const std::function<void()>& emit);

/// A loop over the lanes whose bits are set, lowest first. `emit` gets the lane's number and its
/// element of each of `values`. A scalar among those is the same in all lanes.
void forEachLane(FunctionBuilder& function, llvm::Value* laneBits,
                 const std::vector<llvm::Value*>& values,
                 const std::function<void(llvm::Value*, const std::vector<llvm::Value*>&)>& emit);

} // namespace loopswap
