// Where the search for one nest starts. Generators look at strides, trip counts and dependences,
// and never at names or at particular patterns of arithmetic. They only suggest: the search prices
// what they give.
#pragma once

#include "passes/cost/estimate_time.h"
#include "passes/plan/space/nest_config.h"

#include <functional>

namespace loopswap {

/// Gives a legal form of a configuration, if it has one.
using Legalizer = std::function<std::optional<NestConfig>(const NestConfig&)>;

/// One for each different way to run the nest, simplest first, with sizes taken from the registers
/// and caches.
std::vector<NestConfig> startingConfigs(const Nest& nest, const Machine& machine,
                                        const Legalizer& legalized);

} // namespace loopswap
