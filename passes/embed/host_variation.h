// Which values change from one call of a region to the next.
#pragma once

namespace llvm {
class Loop;
class Value;
} // namespace llvm

namespace loopswap::embed {

/// Whether a value from outside the nest differs between OpenMP threads, or between iterations of
/// a loop around the nest.
bool variesInHost(const llvm::Value& value, const llvm::Loop& nest);

/// The same, for what is stored in a local or global variable.
bool contentsVaryInHost(const llvm::Value& variable, const llvm::Loop& nest);

} // namespace loopswap::embed
