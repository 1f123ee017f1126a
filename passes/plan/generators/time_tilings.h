#pragma once

#include "passes/plan/generators/stages.h"

namespace loopswap {

/// Legal schedules that fuse the sweeps inside the outermost loop, and run its steps in tiles.
std::vector<Schedule> timeTilingsOf(const StageInput& input);

} // namespace loopswap
