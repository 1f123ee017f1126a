#pragma once

#include <pthread.h>
#include <sched.h>

namespace loopswap {

/// Moves a thread off a processor if it may run on another, and leaves its affinity as it was.
inline void moveOff(int processor, pthread_t thread) noexcept {
  cpu_set_t allowed;
  if (processor < 0 || pthread_getaffinity_np(thread, sizeof allowed, &allowed) != 0 ||
      CPU_COUNT(&allowed) < 2)
    return;
  cpu_set_t others = allowed;
  CPU_CLR(processor, &others);
  pthread_setaffinity_np(thread, sizeof others, &others);
  pthread_setaffinity_np(thread, sizeof allowed, &allowed);
}

} // namespace loopswap
