#pragma once

#include "passes/transform/schedule.h"
#include "passes/tree/tree.h"

#include <random>

namespace loopswap::corpus {

/// A schedule for `tree` with one command changed, dropped or added, blindly: neither the planner
/// nor the model has a say, and it may not be legal.
Schedule mutateSchedule(const Tree& tree, Schedule schedule, std::mt19937_64& random);

} // namespace loopswap::corpus
