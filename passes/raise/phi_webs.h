#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLFunctionalExtras.h>

namespace llvm {
class Value;
}

namespace loopswap::raising {

struct Analyses;

/// Groups phis with those of their operands that are never alive together, so that one variable
/// can hold them all. Maps each member to one phi of its group. Only `isStored` values take part.
llvm::DenseMap<const llvm::Value*, const llvm::Value*>
findPhiWebs(const Analyses& analyses, llvm::function_ref<bool(const llvm::Value*)> isStored);

} // namespace loopswap::raising
