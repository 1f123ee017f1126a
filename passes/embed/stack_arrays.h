// Arrays that a loop allocates on the stack in each iteration, such as C's variable-length arrays.
#pragma once

#include <llvm/Analysis/LoopInfo.h>

namespace loopswap::embed {

/// An allocation on the stack at run time, or a call that saves or restores the stack pointer.
bool managesStack(const llvm::Instruction& instruction);

/// For a loop in a temporary clone of its host: makes each such array a local of fixed size. One
/// whose length is not constant gets the most that a copy may have, and a side call for when that
/// is too little. What cannot be changed stays. The loop's analyses are then out of date.
void fixStackArrays(const llvm::Loop& nest);

} // namespace loopswap::embed
