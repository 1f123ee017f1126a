#pragma once

#include "passes/tree/tree.h"

namespace loopswap {

/// Checks names, scopes, types and the forms of loops. Throws a Bug error for the first fault.
void verifyTree(const Tree& tree);

} // namespace loopswap
