#pragma once

#include "passes/transform/primitives.h"

namespace loopswap {

/// The loops of one cell of a grid, such as those over its components, are no longer than this.
inline constexpr std::int64_t longestShortLoop = 9;

/// The loops that are worth unrolling fully: short, inside a longer one, and with none but such
/// loops inside them. Empty if the code would grow too much.
Names shortLoopsOf(const Tree& tree);

/// The conditions on data that hold no loops but short ones, so that they can become predicates.
Names flagsAroundShortLoopsOf(const Tree& tree);

} // namespace loopswap
