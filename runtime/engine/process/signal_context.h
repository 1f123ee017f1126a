// Whether a call of a region comes from a signal handler, where no thread may be started.
#pragma once

#include <cstdint>

namespace loopswap::engine {

/// A bit for each signal that this thread blocks.
std::uint64_t blockedSignals() noexcept;

/// Whether a signal handler may be running on this thread. This takes some microseconds, and is
/// safe in a handler. It misses only a handler that has unblocked its own signal.
bool mayBeInSignalHandler() noexcept;

} // namespace loopswap::engine
