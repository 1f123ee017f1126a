#pragma once

#include "passes/tree/tree.h"

namespace loopswap {

/// What the original is likely to pay for the fresh pages of its large temporaries. A variant keeps
/// its scratch memory from call to call.
double freshPagesNs(const Tree& tree);

} // namespace loopswap
