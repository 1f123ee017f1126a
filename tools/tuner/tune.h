// `loopswap tune` searches offline, where trials cost the application nothing. Its input is one
// call for each shape, which a run of the program captured (captured_call.h) or which is made up
// from a source file (generate_calls.h). The SearchScheduler divides the budget into turns, and
// each shape's DeepSearch takes those that it is given. That has a worker compile schedules, and
// checks and times each variant by replaying the call in this process (replay_harness.h,
// replay_ranking.h). Comparisons are decided by runtime/tune/comparison.h, as they are in live
// tuning, and the winners go to the store. The same program also compiles exported winners into a
// build (build_winners.h).
#pragma once

#include <nlohmann/json_fwd.hpp>

namespace loopswap::tuner {

/// Shares the request's `budget` among the calls in its `captures` directory, or among calls made
/// up from its `listing`, and prints the results. Returns the exit status. See
/// tools/cli/tune_command.cpp for the other fields.
int tune(const nlohmann::json& request);

} // namespace loopswap::tuner
