// Memory traffic whose misses are known on any processor. An event can open, run and still count
// nothing, as one does that a hypervisor filters or that an Arm core lacks.
#pragma once

#include <cstddef>

namespace loopswap::counters {

/// The traffic touches this many fresh pages, so it misses the TLB at least as often.
inline constexpr std::size_t knownPages = 256;
/// It loads this many lines that are in no cache.
inline constexpr std::size_t knownLines = 8 * knownPages;

/// Takes under a millisecond. False if there is no memory for it.
bool causeKnownTraffic();

} // namespace loopswap::counters
