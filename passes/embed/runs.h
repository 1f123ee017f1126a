// How a run passes for a loop, so that all the steps that make a region of a loop serve it too.
//
// In the host, a run gets the blocks and the closed SSA form of a loop, but no jump back. The nests
// inside it are therefore analysed and compiled as if it were not there. Its region is copied from
// a temporary clone of the host, in which it does have that jump, under a condition that is false.
#pragma once

#include "passes/embed/find_runs.h"
#include "protocol/run_descriptor.h"

namespace loopswap::embed {

/// Gives the runs their blocks, and fills `kernel.runs`.
void delimitRuns(Kernel& kernel, llvm::ArrayRef<RunBounds> runs,
                 llvm::FunctionAnalysisManager& analyses);

/// For one of `Kernel::runs`, and for its loop in a clone.
bool isRun(const llvm::Loop& loop);

/// Both are 0 without debug information.
protocol::RunLines linesOfRun(const llvm::Loop& run);

/// The block of one of `Kernel::runs` that would be its latch.
llvm::BasicBlock& lastBlockOf(const llvm::Loop& run);
/// Adds the jump that is never taken.
void closeRun(llvm::BasicBlock& header, llvm::BasicBlock& last);

} // namespace loopswap::embed
