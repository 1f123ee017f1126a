// The data that decides a tree's addresses and trip counts.
#pragma once

#include "passes/tree/tree.h"
#include "protocol/messages.h"

#include <span>

namespace loopswap {

/// Whether some address is not affine, or some loop's extent is not.
bool hasIrregularAccesses(const Tree& tree);

/// The arrays and variables whose values reach an address or a loop's extent.
std::set<std::string> steeringArrays(const Tree& tree);

/// What to copy of the application's memory so that those values are known: at most one range for
/// each input, and `mostCopiedBytes` in all. Where only the data knows an array's size, its range
/// runs from the array's start for as far as there is room.
std::vector<protocol::DataRange> indexDataOf(const Tree& tree,
                                             std::span<const protocol::Word> inputs);

} // namespace loopswap
