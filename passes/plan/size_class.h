#pragma once

#include "passes/tree/tree.h"

namespace loopswap {

/// Conditions on the parameters under which the busiest loops are neither far shorter than at the
/// typical values nor, if they are short there, far longer. One schedule suits all such calls.
Constraints sizeClassOf(const Tree& tree);

} // namespace loopswap
