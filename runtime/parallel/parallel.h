// The entry points of libloopswap-parallel.so. It is a library of its own so that TBB is loaded
// only into applications that ask for threads.
#pragma once

#include "runtime/dispatch/host.h"

extern "C" {
/// Call once. The threads take no signals but those of their own faults. Returns null, or why there
/// are none.
[[gnu::visibility("default")]] const char* loopswap_parallel_start(std::uint32_t wanted) noexcept;
/// Leaves errno as a serial run could have.
[[gnu::visibility("default")]] void
loopswap_parallel_run(const loopswap::dispatch::ParallelLoop* loop) noexcept;
/// Call at most once. Later loops are serial, and the threads end after the last that began before.
[[gnu::visibility("default")]] void loopswap_parallel_stop() noexcept;
}
