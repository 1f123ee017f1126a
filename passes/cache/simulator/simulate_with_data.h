#pragma once

#include "passes/cache/simulator/simulate_misses.h"

namespace loopswap::model {

/// Follows the addresses that the copied data gives. A call of up to `budget` accesses is simulated
/// whole; of a longer one, or one that outruns the copies, the start is scaled up. Nothing if too
/// little of it could be followed.
std::optional<DetailedSimulation> simulateWithData(const Tree& tree, const CacheGeometry& caches,
                                                   std::span<const protocol::Word> inputs,
                                                   std::span<const protocol::DataCopy> copies,
                                                   double budget);

} // namespace loopswap::model
