// Which expressions may be evaluated where the source would not evaluate them.
#pragma once

#include "passes/tree/tree.h"

namespace loopswap {

/// Cannot fault, trap or set errno, whatever the variables hold.
bool isHarmless(const Expr& root, const Tree& tree);

} // namespace loopswap
