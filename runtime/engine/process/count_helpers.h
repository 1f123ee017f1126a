// Adds the helper threads of a parallel loop to a call's hardware counts.
#pragma once

#include "runtime/counters/counters.h"
#include "runtime/dispatch/host.h"

namespace loopswap::engine {

/// Calls `run` with the loop. If the calling thread is being counted, so is each that helps it.
template <typename Run>
void runCountingHelpers(counters::Counters& counters, const dispatch::ParallelLoop& loop, Run run) {
  struct Counted {
    counters::Counters& counters;
    counters::Team* team;
    const dispatch::ParallelLoop& loop;
  } counted{counters, counters.team(), loop};
  if (counted.team == nullptr) return run(&loop);

  dispatch::ParallelLoop joining = loop;
  joining.closure = &counted;
  joining.body = [](void* closure, std::int64_t first, std::int64_t end, void* scratch) {
    const auto& call = *static_cast<const Counted*>(closure);
    call.counters.join(*call.team);
    call.loop.body(call.loop.closure, first, end, scratch);
  };
  run(&joining);
}

} // namespace loopswap::engine
