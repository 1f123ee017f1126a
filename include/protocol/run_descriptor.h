#pragma once

#include "protocol/embedded_region.h"

#include <cstddef>

namespace loopswap::protocol {

/// Lines of the kernel itself. The run's `line` is another function's if its first nest was
/// inlined.
struct RunLines {
  std::uint32_t first = 0;
  std::uint32_t last = 0;
};

/// The whole descriptor of a region with the flag IsRun.
struct RunDescriptor {
  RegionDescriptor region;
  RunLines lines;
};
static_assert(offsetof(RunDescriptor, lines) ==
                  offsetof(RegionDescriptor, innerPlaces) + sizeof(char*),
              "Objects have the lines here, so a new field of descriptors must come after them.");

} // namespace loopswap::protocol
