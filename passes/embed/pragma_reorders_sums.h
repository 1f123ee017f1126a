#pragma once

namespace llvm {
class Loop;
class ScalarEvolution;
} // namespace llvm

namespace loopswap::embed {

/// Whether a pragma on this loop may let LLVM reorder its exact sums, in an order that no variant
/// could repeat. Loops inside it count, since they may be unrolled before it is vectorized.
bool pragmaReordersSums(const llvm::Loop& loop, llvm::ScalarEvolution& evolution);

} // namespace loopswap::embed
