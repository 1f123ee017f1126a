// The dependences that decide in which order the statements of one loop's body may stand.
#pragma once

#include "passes/analysis/dependences.h"

namespace loopswap {

/// Only the loop, and the loops and guards around it.
Body pathTo(const Body& body, const std::string& counter);

/// Those between its statements that the loop carries, or that stay within one iteration.
std::vector<Dependence> dependencesWithin(const Tree& tree, const std::string& counter);

/// Whether it holds in vector lanes only if its source is an earlier statement than its sink. A
/// statement makes its loads in all lanes before its stores.
bool constrainsLanes(const Dependence& dependence);

} // namespace loopswap
