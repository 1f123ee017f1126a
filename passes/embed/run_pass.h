#pragma once

#include <llvm/IR/PassManager.h>

namespace loopswap::embed {

/// Not through a pass manager, which would skip the functions of an -O0 build.
template <typename Pass>
void run(Pass pass, llvm::Function& function, llvm::FunctionAnalysisManager& analyses) {
  analyses.invalidate(function, pass.run(function, analyses));
}

} // namespace loopswap::embed
