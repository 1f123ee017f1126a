#include "runtime/counters/processors.h"

#include <sched.h>

namespace loopswap::counters {

void untilOneProcessor(const std::function<bool()>& succeeds) {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
    succeeds();
    return;
  }
  for (int processor = 0; processor < CPU_SETSIZE; ++processor) {
    if (!CPU_ISSET(processor, &allowed)) continue;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(processor, &one);
    // If binding is forbidden, the one attempt is made wherever the thread runs.
    const bool isBound = sched_setaffinity(0, sizeof one, &one) == 0;
    if (succeeds() || !isBound) break;
  }
  sched_setaffinity(0, sizeof allowed, &allowed);
}

} // namespace loopswap::counters
