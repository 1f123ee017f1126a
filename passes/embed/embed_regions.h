// The plugin's pass.
#pragma once

#include <llvm/IR/PassManager.h>

namespace loopswap::embed {

/// Embeds a copy of each selected loop nest, and puts a slot before the original.
/// `optimizing` is false at -O0.
void embedRegions(llvm::Module& module, llvm::FunctionAnalysisManager& analyses, bool optimizing);

} // namespace loopswap::embed
