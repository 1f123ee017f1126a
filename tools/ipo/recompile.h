// Compiles a unit again, with its imports.
#pragma once

#include "tools/ipo/select_imports.h"

namespace loopswap::ipo {

struct Toolchain {
  std::string clang;
  std::string flang;
  std::string plugin;
};

/// Null if no region needs an import. The names of the files that it makes begin with `stem`.
/// Throws std::runtime_error.
std::unique_ptr<llvm::MemoryBuffer> recompile(const Unit& unit, const Imports& imports,
                                              const Toolchain& tools, const std::string& stem);

} // namespace loopswap::ipo
