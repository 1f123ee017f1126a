// Outlines a copy of a loop nest into a module of its own.
#pragma once

#include "passes/embed/region.h"

namespace loopswap::embed {

class HostMemory;

/// The copy has placeholders for what the host holds in registers, cells and shadows.
RegionCopy copyNest(const Kernel& kernel, llvm::Loop& nest, HostMemory& memory);

} // namespace loopswap::embed
