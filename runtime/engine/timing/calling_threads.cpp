#include "runtime/engine/timing/calling_threads.h"

#include <algorithm>
#include <vector>

namespace loopswap::engine {
namespace {

/// A program may start threads without end, and the first ones are taken to be typical.
constexpr std::size_t mostThreads = 1024;

} // namespace

void CallingThreads::note(const dispatch::Sample& sample) {
  if (spans_.size() == mostThreads && !spans_.contains(sample.thread)) return;
  Span& span = spans_.try_emplace(sample.thread, Span{sample.start, 0}).first->second;
  span.end = std::max(span.end, sample.start + sample.ns);
  mostAtOnce_.reset();
}

std::size_t CallingThreads::mostAtOnce() const {
  if (mostAtOnce_) return *mostAtOnce_;
  std::vector<std::pair<dispatch::Nanoseconds, int>> changes;
  for (const auto& [thread, span] : spans_) {
    changes.emplace_back(span.start, 1);
    changes.emplace_back(span.end, -1);
  }
  std::ranges::sort(changes);
  int running = 0;
  int most = 1;
  for (const auto& [time, change] : changes) most = std::max(most, running += change);
  return mostAtOnce_.emplace(most);
}

} // namespace loopswap::engine
