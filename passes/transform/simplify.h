#pragma once

#include "passes/tree/tree.h"

namespace loopswap {

/// Drops what never runs and bounds and conditions that always hold, and turns a guard that fills a
/// loop into bounds. Every loop that can run keeps its name.
Body simplify(const Body& body, const Constraints& context);

/// Replaces each sequential loop of one iteration by its body.
Body collapseSingleIterations(const Body& body, const Constraints& context);

/// The counter's value, if one expression gives it and the loop has no other iteration.
std::optional<Affine> onlyIterationOf(const Loop& loop, const Constraints& context);

} // namespace loopswap
