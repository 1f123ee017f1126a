#pragma once

namespace loopswap::engine {

/// Whether a signal handler may be running on this thread. This takes some microseconds, and is
/// safe in a handler. It misses only a handler that has unblocked its own signal.
bool mayBeInSignalHandler() noexcept;

} // namespace loopswap::engine
