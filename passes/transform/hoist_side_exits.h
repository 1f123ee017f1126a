#pragma once

#include "passes/tree/tree.h"

namespace loopswap {

/// Moves the side exits, with all that their conditions are computed from, into `Tree::check`.
/// A loop of the check in which nothing changes runs once.
///
///     for i { b[i] = sqrt(a[i]); if (a[i] < 0) leave }
///     =>  check { for i { if (a[i] < 0) leave } }; for i { b[i] = sqrt(a[i]) }
///
/// It takes a tree whose aliases are resolved, and refuses if a condition reads what the nest has
/// written before it, or if the check could not pay.
Tree hoistSideExits(const Tree& tree);

} // namespace loopswap
