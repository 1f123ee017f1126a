#pragma once

#include "passes/cache/analytic/calibrate.h"
#include "passes/transform/schedule.h"

namespace loopswap {

/// Changes to a schedule that address why its misses were as they were, likeliest first. None is
/// known to be legal. `finished` is the tree that the schedule gives, and `misses` its prediction.
std::vector<Schedule> answersTo(Cause cause, const Schedule& schedule, const Tree& finished,
                                const MissPrediction& misses);

} // namespace loopswap
