// The stand-in for hardware counters. It shares none of the model's reasoning.
#pragma once

#include "passes/model/cache_geometry.h"
#include "passes/tree/tree.h"
#include "protocol/messages.h"

#include <span>

namespace loopswap {

/// Runs the tree's addresses through set-associative LRU caches, and gives the misses of a call
/// that follows another: each cache level, and then the TLB. `inputs` are those of a real call,
/// and give the base addresses and parameters. Large kernels are sampled.
protocol::Simulation simulateMisses(const Tree& tree, const CacheGeometry& caches,
                                    std::span<const protocol::Word> inputs);

} // namespace loopswap
