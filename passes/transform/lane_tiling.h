#pragma once

#include "passes/transform/primitives.h"

namespace loopswap {

/// Runs a loop in strips of `shape.width * shape.vectors` lanes, unrolled if the width is 1, and
/// what is left over in smaller strips. The strips move inside the loops that `passes` accepts.
/// Without `passes` they stay where they are.
Tree tileIntoLanes(const Tree& tree, const std::string& loop, const VectorShape& shape,
                   const std::function<bool(const Loop&)>& passes);

/// Accepts the named loops and their edges, or every loop if none is named.
std::function<bool(const Loop&)> loopsNamed(const Names& names);

} // namespace loopswap
