// Finds runs: sweeps that follow each other with no loop around them that could be a region, and
// that may gain from running together. A run includes the scalar code and the conditions between
// its sweeps, and the allocations and releases of its temporaries.
#pragma once

#include "passes/embed/callee_inliner.h"

namespace loopswap::embed {

/// Code with one way in, and one way out beside those that never return.
struct RunBounds {
  llvm::Instruction* first = nullptr;
  /// The instruction that follows it.
  llvm::Instruction* end = nullptr;
  /// If other code leads to `end` too, the run's own jumps there.
  llvm::SmallVector<llvm::Instruction*, 2> lastJumps;
  /// Where its first sweep is in the source.
  llvm::DebugLoc place;
  /// In instructions, with its helpers.
  unsigned size = 0;
};

/// The calls that hold sweeps, and whose inlining would put a temporary inside a run.
std::vector<llvm::CallBase*> findCallsInRuns(llvm::Function& function, CalleeInliner& inliner,
                                             llvm::FunctionAnalysisManager& analyses);

/// The calls that hold sweeps and return a new array, beside other sweeps. `eager` has the
/// purpose of temporaries.
std::vector<llvm::CallBase*> findProducersInRuns(llvm::Function& function, CalleeInliner& eager,
                                                 llvm::FunctionAnalysisManager& analyses);

/// Call once nothing more will be inlined.
std::vector<RunBounds> findRuns(llvm::Function& function, CalleeInliner& inliner,
                                llvm::FunctionAnalysisManager& analyses);

} // namespace loopswap::embed
