#pragma once

#include "passes/cost/estimate_time.h"
#include "passes/transform/schedule.h"
#include "protocol/messages.h"

namespace loopswap {

/// What the models say of the finished tree of a schedule.
protocol::Candidate makeCandidate(const Tree& finished, const Schedule& schedule,
                                  const Machine& machine);

/// The same, where its misses have been predicted already.
protocol::Candidate makeCandidate(const Tree& finished, const Schedule& schedule,
                                  const Machine& machine, const MissPrediction& misses);

} // namespace loopswap
