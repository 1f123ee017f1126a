#pragma once

#include "passes/tree/tree.h"

namespace loopswap {

/// Runs a verified tree on the memory that the frame points to, and returns the exit number. This
/// is the reference for what a tree means. Parallel loops run in order. Throws a Bug error if an
/// assumption is false, a division traps or an access leaves a local.
std::int32_t interpretTree(const Tree& tree, std::uint64_t* frame);

} // namespace loopswap
