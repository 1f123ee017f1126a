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

/// Gives a few related configurations, all legal. That takes time, so it is done on demand.
using ConfigFamily = std::function<std::vector<NestConfig>()>;

/// One configuration for each different way to run the nest, with sizes taken from the registers
/// and caches. The first that has lanes is a likely winner that is quick to compile; the others
/// come simplest first. The nest and the machine must outlive the families.
std::vector<ConfigFamily> startingConfigs(const Nest& nest, const Machine& machine,
                                          Legalizer legalized);

} // namespace loopswap
