#pragma once

#include "passes/plan/space/nest_config.h"

namespace loopswap {

/// The configuration with each of its loops in turn handed to threads, outermost first.
std::vector<NestConfig> threadedConfigs(const NestConfig& config, const Nest& nest);

} // namespace loopswap
