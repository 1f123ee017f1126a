// Chooses the loop nests of a kernel that become regions.
#pragma once

#include "passes/embed/select_kernels.h"

#include <llvm/IR/PassManager.h>

namespace llvm {
class Loop;
}

namespace loopswap::embed {

/// Fewer instructions per call than this cannot repay the guard.
inline constexpr double leastWorthwhileWork = 2000;
inline constexpr const char* tooShortReason = "is too short to be worth tuning";

struct SkippedLoop {
  std::string kernel;
  std::string file;
  unsigned line = 0;
  /// Continues the sentence "The loop ...".
  std::string reason;
  unsigned reasonLine = 0;
};

/// The maximal nests that the tree can hold, in source order. Adds the other loops to `skipped`.
std::vector<llvm::Loop*> findNests(const Kernel& kernel, llvm::FunctionAnalysisManager& analyses,
                                   bool optimizing, std::vector<SkippedLoop>& skipped);

/// Whether the user asked for this loop, which is then tuned however little it may gain.
bool isRequested(const Kernel& kernel, const llvm::Loop& loop);

std::string fileOf(const llvm::Function& function);
unsigned lineOf(const llvm::Loop& loop);

} // namespace loopswap::embed
