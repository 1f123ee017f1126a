// Inlines the small functions through which a kernel allocates and releases, such as those of
// `std::vector`. That shows which of its memory is temporary.
#pragma once

#include "passes/embed/callee_inliner.h"

namespace loopswap::embed {

/// By itself, or through small callees.
bool releasesMemory(const llvm::Function& function, const CalleeInliner& inliner);

/// Does nothing unless the function does both. Returns whether it has changed.
bool inlineAllocators(llvm::Function& function, CalleeInliner& inliner);

} // namespace loopswap::embed
