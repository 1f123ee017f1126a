// Side exits: the rare paths of a loop that a variant leaves to the original. There are two kinds.
//
// A *side call* is a call that no region can hold, such as a warning or a timer, and that only some
// iterations could reach. The copy lacks the code around it, so a variant must check that the call
// would not get there. A *failure* is an exit that ends in `exit`, `throw` or `stop`, or in a
// message and an error code. The copy has such an exit, and the worker decides whether to check for
// it instead.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/Analysis/LoopInfo.h>

namespace loopswap::embed {

using BlockSet = llvm::SmallPtrSet<const llvm::BasicBlock*, 16>;
/// Whether a call will be inlined, and so is no side call.
using IsInlined = llvm::function_ref<bool(const llvm::Instruction&)>;

/// The blocks that lie on a way round the loop without a side call. That is all of them if it has
/// none, and none if it has no such way, or if the calls do not look rare.
BlockSet usualBlocksOf(const llvm::Loop& loop, IsInlined isInlined);
/// The same for the ways from a function's entry to a return.
BlockSet usualBlocksOf(llvm::Function& function, IsInlined isInlined);

/// For a loop in a temporary clone of its host: makes each edge from `usual` to the loop's other
/// blocks an exit. Those blocks stay, for what they tell about the addresses that escape.
void cutOffSideCalls(llvm::Loop& loop, const BlockSet& usual);
/// Whether `cutOffSideCalls` has made this exit.
bool leadsToSideCall(const llvm::BasicBlock& exit);
bool hasSideCalls(const llvm::Loop& loop);

/// For a run in a temporary clone of its host: makes each failure a side call. A variant then never
/// leaves in the middle, where the code that fails would need the run's temporaries.
void declineFailures(const llvm::Loop& run);

/// The blocks that can reach a return without an exception; the others only fail.
BlockSet blocksThatMayReturn(const llvm::Function& function);
/// The exits that are failures. The loop has another, unless there are none.
BlockSet failuresOf(const llvm::Loop& loop);
/// The line of the first call from this exit on that no region can hold, or else the exit's own.
unsigned lineOfSideExit(const llvm::BasicBlock& exit);

} // namespace loopswap::embed
