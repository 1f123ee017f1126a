#pragma once

#include <llvm/IR/Module.h>

namespace loopswap::embed {

/// Compresses the bitcode of the regions that have kept a dispatch, as protocol/bitcode_pack.h
/// describes. Call before the markers are expanded.
void packBitcode(llvm::Module& module);

} // namespace loopswap::embed
