#pragma once

namespace llvm {
class Module;
}

namespace loopswap::embed {

/// Makes constant each static variable that is only read. LLVM does the same in a plain build, but
/// gives up on a variable that a marker is passed.
void markConstantTables(llvm::Module& module);

} // namespace loopswap::embed
