#pragma once

#include "passes/tree/tree.h"

namespace loopswap {

/// A filter covers this many iterations of its loop, from the first. Any longer loop runs in full.
inline constexpr std::int64_t mostFilteredColumns = 1024;

/// For a loop over pairs, of which a test rejects most. Makes that test ahead for a strip of the
/// loop around, `lanes` at a time, and keeps one bit for each pair. Only the pairs that pass then
/// run, in their order and with all their statements. If the nest turns out to store to what the
/// test has read, all pairs run. It comes after the legality check, and before storage is assigned.
///
///     for i { for j { if (near(i, j)) A } }
///     =>  for i.t { for j { vector v { bits[v] |= near(v, j) << j } }
///                   for i { for j in the set bits of bits[i] { if (near(i, j)) A } } }
Tree filter(const Tree& tree, const std::string& loop, std::int64_t lanes);

} // namespace loopswap
