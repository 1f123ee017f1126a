// The stages that fuse loops. They write the commands for the groups of fusion_groups.h.
#pragma once

#include "passes/plan/generators/stages.h"

namespace loopswap {

/// Fuses the outer loops of nests, so that each row is used again while it is in the cache, and a
/// temporary keeps only the rows that are in flight.
std::vector<Schedule> sweepFusionsOf(const StageInput& input);

/// Fuses innermost loops, so that values pass in registers, ordered sums run side by side, and a
/// sum overlaps with the streaming work beside it.
std::vector<Schedule> innerFusionsOf(const StageInput& input);

} // namespace loopswap
