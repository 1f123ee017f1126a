// Copies functions between the saved modules of units.
#pragma once

#include "tools/ipo/select_imports.h"

namespace loopswap::ipo {

/// Writes the unit's bitcode with the imports in it. Throws std::runtime_error.
void writeWithImports(const Unit& unit, const Imports& imports, const std::string& path);

} // namespace loopswap::ipo
