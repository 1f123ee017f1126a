// Version 2 of a region's descriptor, in which the regions of one object file share their
// compressed bitcode. Most of a region's bitcode is the same as its neighbours'.
//
// The descriptor differs from version 1 in two fields. `bitcode` points to a BitcodePack, in which
// `bitcodeSize` and `contentHash` still identify the region's own. `inputNames` points to the names
// themselves, each ending in a NUL, which spares the loader a relocation for each.
#pragma once

#include "protocol/embedded_region.h"

namespace loopswap::protocol {

inline constexpr std::uint32_t packedRegionAbiVersion = 2;

constexpr bool isKnownRegionAbi(std::uint32_t version) {
  return version == regionAbiVersion || version == packedRegionAbiVersion;
}

/// In writable memory.
struct BitcodePack {
  /// One Zstandard frame. It holds, for each region, the size of its bitcode and then the bitcode.
  const std::uint8_t* bytes;
  std::uint64_t size;
  void* runtimeState;
};
using PackedSize = std::uint32_t;

} // namespace loopswap::protocol
