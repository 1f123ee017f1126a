// Chooses the loop nests of a kernel that become regions.
#pragma once

#include "passes/embed/select_kernels.h"

#include <llvm/IR/PassManager.h>

namespace llvm {
class Loop;
}

namespace loopswap::embed {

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

std::string fileOf(const llvm::Function& function);
unsigned lineOf(const llvm::Loop& loop);

} // namespace loopswap::embed
