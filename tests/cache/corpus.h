// Kernels with schedules, at any size, for comparing the model with the simulator.
#pragma once

#include "passes/cache/cache_geometry.h"
#include "passes/tree/tree.h"
#include "protocol/embedded_region.h"

namespace loopswap::corpus {

struct Kernel {
  std::string name;
  /// Each with its rank, as "a2 x1". Every dimension is N doubles long.
  std::string arrays;
  /// Tree text in which N stands for the size.
  std::string body;
  std::vector<std::string> schedules;
};

const std::vector<Kernel>& kernels();
const Kernel& kernelNamed(std::string_view name);

/// Fixed, so that results do not depend on the machine: Zen 3's.
CacheGeometry caches();

/// The largest N at which the arrays take at most so many bytes.
std::int64_t sizeFor(const Kernel& kernel, double bytes);

struct Instance {
  Tree unscheduled;
  Tree tree;
  /// The arrays follow each other as malloc would put them.
  std::vector<protocol::Word> inputs;
};

Instance instantiate(const Kernel& kernel, std::int64_t size,
                     const std::string& schedule = "original");

} // namespace loopswap::corpus
