// Finds arrays that may overlap although their addresses differ.
#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace loopswap::engine {

/// Whether one of the addresses is in a mapping whose bytes can also be reached, and changed,
/// through another. A guard compares addresses, and would take two such arrays to be apart.
/// `maps` is the text of /proc/self/maps.
bool isMappedTwice(const std::string& maps, std::span<const std::uint64_t> addresses);

} // namespace loopswap::engine
