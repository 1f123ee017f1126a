#pragma once

#include "protocol/bitcode_pack.h"

#include <vector>

namespace loopswap::protocol {

/// The region's own bitcode. `stored` is the descriptor's field `bitcode`, or a copy of what that
/// points to. Throws std::runtime_error if a pack is damaged.
std::vector<std::uint8_t> unpackBitcode(const RegionDescriptor& region, const std::uint8_t* stored);

} // namespace loopswap::protocol
