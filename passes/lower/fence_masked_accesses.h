#pragma once

namespace llvm {
class Module;
} // namespace llvm

namespace loopswap {

/// Keeps the back end from merging a narrowing into a masked store. With AVX-512, LLVM 22 turns
/// such a store of one lane into a scalar store of the wider type, which overwrites its neighbour.
void fenceMaskedStores(llvm::Module& module);

/// LLVM 22 cuts a masked access of over `registerBits` into pieces. If the mask is constant in one
/// piece only, it can drop that piece's mask, and read past the end of an array.
void fencePartlyConstantMasks(llvm::Module& module, unsigned registerBits);

} // namespace loopswap
