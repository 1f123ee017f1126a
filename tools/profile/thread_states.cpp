#include "tools/profile/thread_states.h"

#include <algorithm>

namespace loopswap::profile {

void ThreadStates::set(std::uint32_t thread, ThreadState state, std::uint64_t time) {
  time = std::max(time, lastChange_);
  if (preemptedCount_ > 0)
    preemptedNs_ += double(time - lastChange_) * double(preemptedCount_) / double(awakeCount());
  lastChange_ = time;
  if (const auto before = isPreempted_.extract(thread); before && before.mapped())
    --preemptedCount_;
  if (state == ThreadState::Preempted) ++preemptedCount_;
  if (state != ThreadState::Asleep) isPreempted_.emplace(thread, state == ThreadState::Preempted);
}

} // namespace loopswap::profile
