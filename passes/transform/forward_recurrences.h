#pragma once

#include "passes/tree/tree.h"

namespace loopswap {

/// Computes a delayed value again instead of carrying it from one iteration to the next, which
/// frees the loop to run in lanes. The first iterations, which see values from before the loop, are
/// set apart. Statements are numbered afresh, so this comes before dependences are computed.
///
///     for i in 0 .. n { c[i] = a[i] - last; last = a[i] }
///     =>  for i.f in 0 .. 0 { .. }; for i in 1 .. n { c[i] = a[i] - a[i - 1]; last = a[i] }
Tree forwardRecurrences(const Tree& tree);

} // namespace loopswap
