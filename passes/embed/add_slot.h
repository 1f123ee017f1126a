// The data that a region leaves in the application.
#pragma once

#include "passes/embed/region.h"

namespace loopswap::embed {

/// The inputs that the host tests against `RegionSlot::armed`.
llvm::SmallVector<unsigned> testedSizesOf(const RegionCopy& region);

/// A protocol::RegionSlot, with its descriptor and bitcode. All of it goes if the dispatch does.
/// `outer` is the slot of the nearest region around it, or null.
llvm::GlobalVariable* addSlot(llvm::Module& module, const RegionCopy& region,
                              llvm::GlobalVariable* outer);

void addFlag(llvm::GlobalVariable& slot, protocol::RegionFlag flag);
/// Null unless the slot is an inner region's.
llvm::GlobalVariable* outerSlotOf(const llvm::GlobalVariable& slot);
llvm::StringRef bitcodeOf(const llvm::GlobalVariable& slot);
/// Turns the slot's descriptor into one of version 2. `pack` is the BitcodePack with its bitcode.
void packDescriptor(llvm::GlobalVariable& slot, llvm::GlobalVariable& pack);

llvm::GlobalVariable* addPrivateConstant(llvm::Module& module, llvm::Constant* value,
                                         const char* name);

} // namespace loopswap::embed
