#pragma once

#include "passes/analysis/dependences.h"
#include "passes/transform/schedule.h"
#include "passes/tree/target.h"

namespace loopswap {

/// What an ordinary compiler's vectorizer does to the tree: it takes the innermost loops that carry
/// no dependence, call nothing and walk along memory. This is for estimates, and is not checked.
Schedule compilersVectorization(const Tree& tree, const Dependences& dependences,
                                const Target& target);

} // namespace loopswap
