#pragma once

#include "passes/tree/tree.h"

namespace loopswap {

/// Assumes of the parameters that subscripts stay within their rows, if they do in this call.
/// `delinearize` can then find those rows, and the guard checks the assumption.
///
///     for j in first .. last { a[500*i + j + 1] }   =>   assume first >= -1 && last <= 498
Tree assumeRowsFit(const Tree& tree);

} // namespace loopswap
