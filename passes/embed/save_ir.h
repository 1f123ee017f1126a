// Keeps a module's IR in its object. saved_ir.h gives the format.
#pragma once

#include <llvm/IR/Module.h>

namespace loopswap::embed {

/// Call before any pass. Returns the contents of the section; empty unless the wrapper asks for it.
std::string serializeIr(llvm::Module& module);

/// Call after the last pass.
void addSavedIr(llvm::Module& module, llvm::StringRef contents);

} // namespace loopswap::embed
