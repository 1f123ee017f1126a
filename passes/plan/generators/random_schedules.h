#pragma once

#include "passes/analysis/dependences.h"
#include "passes/transform/schedule.h"

namespace loopswap {

/// Up to `count` different legal schedules, built from every kind of command with no regard for
/// speed. The same seed gives the same schedules, though fewer if an `EffortLimit` runs out.
std::vector<Schedule> randomSchedules(const Tree& tree, const Dependences& dependences,
                                      std::size_t count, std::uint64_t seed);

} // namespace loopswap
