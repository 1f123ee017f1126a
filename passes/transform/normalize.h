// Rewrites of a raised tree that come before its dependences are computed.
#pragma once

#include "passes/tree/tree.h"

namespace loopswap {

/// Allows reassociation, reciprocals and vector math functions wherever they cannot change an
/// integer: fast mode.
Tree relaxArithmetic(const Tree& tree);

/// A variable that sometimes keeps its value is not read just to be written back, which frees the
/// loop from a recurrence.
///
///     x = c ? e : x   =>   if (c) x = e
Tree predicateSelfAssignments(const Tree& tree);

struct Stepped {
  Tree tree;
  std::int64_t stepCount = 0;
};

/// If the region is a time loop, makes its range a pair of parameters, so that one call can be run
/// in parts. Otherwise the tree is unchanged and has no steps.
Stepped exposeSteps(const Tree& tree);

} // namespace loopswap
