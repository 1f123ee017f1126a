#pragma once

#include "passes/tree/tree.h"

namespace loopswap {

/// Recovers each array's dimensions from the factors of its offsets.
///
///     a[3280*i + 8*j + 3288], strides {1}   =>   a[i + 1][j + 1], strides {3280, 8}
///
/// A dimension is split off only if its subscript provably stays within one row in every access,
/// so afterwards two accesses overlap only if all their outer subscripts are equal.
Tree delinearize(const Tree& tree);

} // namespace loopswap
