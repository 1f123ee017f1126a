#pragma once

#include "passes/tree/walk.h"

namespace loopswap {

/// Stated guesses for what only the data knows. The first is for a While loop with no limit.
inline constexpr std::int64_t guessedWhileIterations = 16;
/// The trip count of a loop that a Let bounds. A condition on a Let is taken to hold.
inline constexpr std::int64_t guessedDataBoundIterations = 16;
/// That of a loop over the set bits of a word, as after a cutoff test.
inline constexpr std::int64_t guessedSetBits = 2;

/// How often a place in the tree is reached in one call: exact for rectangular domains, and within
/// about 1% for triangular and tiled ones. Each lane of a lane loop counts.
double countInstances(const Cursor& cursor, const Valuation& parameters);

/// Of all loops together in one call, whether or not they reach a statement.
double countIterations(const Tree& tree);

} // namespace loopswap
