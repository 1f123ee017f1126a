#include "passes/analysis/effort.h"

#include "passes/tree/error.h"

#include <fmt/format.h>

#include <ctime>
#include <limits>

namespace loopswap {
namespace {

constexpr unsigned cheapQuestionsPerLook = 256;

/// Of the limit that ends first.
thread_local double end = std::numeric_limits<double>::infinity();
thread_local double allowedSeconds = 0;
thread_local double lastSeen = 0;
thread_local unsigned questions = 0;

double threadSeconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + (static_cast<double>(time.tv_nsec) / 1e9);
}

} // namespace

Deadline::Deadline(double secondsFromNow) : seconds_(threadSeconds() + secondsFromNow) {}

bool Deadline::hasPassed(double graceSeconds) const {
  return threadSeconds() >= seconds_ + graceSeconds;
}

EffortLimit::EffortLimit(double seconds) : outerEnd_(end), outerSeconds_(allowedSeconds) {
  lastSeen = threadSeconds();
  if (lastSeen + seconds >= end) return;
  end = lastSeen + seconds;
  allowedSeconds = seconds;
}

EffortLimit::~EffortLimit() {
  end = outerEnd_;
  allowedSeconds = outerSeconds_;
}

void checkEffort(bool expensive) {
  if (expensive || ++questions % cheapQuestionsPerLook == 0) lastSeen = threadSeconds();
  if (lastSeen >= end)
    throw Error(
        Error::Kind::Timeout,
        fmt::format("the dependence analysis would take more than {:g} seconds", allowedSeconds));
}

} // namespace loopswap
