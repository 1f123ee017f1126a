#pragma once

#include "passes/tree/target.h"

namespace loopswap::opt {

/// All but "host" are the same on every x86 machine. Throws a BadInput error for an unknown name.
Target targetNamed(const std::string& name);
std::string targetNames();

} // namespace loopswap::opt
