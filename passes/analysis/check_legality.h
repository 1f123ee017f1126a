// The one legality check. It looks only at the finished tree, so it does not trust the
// transformations that made it.
#pragma once

#include "passes/analysis/dependences.h"

namespace loopswap {

/// The first dependence whose ends `candidate` may run in the wrong order, or null. Statements that
/// the candidate lacks are ignored, so a part of a tree can be tried alone.
const Dependence* findBrokenDependence(const Tree& candidate, const Dependences& dependences);

/// Throws a Refused error, with the dependence and its source line, where `findBrokenDependence`
/// finds one.
void checkOrder(const Tree& candidate, const Dependences& dependences);

/// Throws a Refused error unless every dependence keeps its order, and a Bug error unless every
/// instance of every statement runs exactly once.
void checkLegality(const Tree& candidate, const Dependences& dependences);

} // namespace loopswap
