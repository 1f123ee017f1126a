// libloopswap-parallel.so runs the parallel loops of variants on TBB. It is a library of its own so
// that TBB is loaded only into applications that ask for threads.
//
// All threads start at once, in an arena of their own, because TBB ends the process if it fails to
// start one later. A loop is cut into chunks of whole grains, and each thread has its own scratch.
// The helpers use the caller's floating-point modes, and their errno and exception flags are passed
// back, so the caller sees what a serial loop would have left.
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
