#pragma once

#include "passes/plan/space/nest_config.h"

namespace loopswap {

/// An illegal configuration with each change that might make it legal, likeliest first.
std::vector<NestConfig> repairsOf(const NestConfig& config, const Nest& nest);

} // namespace loopswap
