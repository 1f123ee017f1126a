#pragma once

#include "runtime/engine/config/config.h"
#include "tools/tuner/blocking_worker_client.h"
#include "tools/tuner/captured_call.h"

#include <nlohmann/json_fwd.hpp>

namespace loopswap::tuner {

/// Makes a call on made-up data for each region of the request's `listing` and each set of sizes in
/// its `sweep`. Its arrays do not overlap. A call that is not analysed within its share of `limit`
/// has a problem. Throws std::runtime_error.
std::vector<CapturedCall> generateCalls(const nlohmann::json& request, const engine::Config& config,
                                        BlockingWorkerClient& workerClient, const TimeLimit& limit);

} // namespace loopswap::tuner
