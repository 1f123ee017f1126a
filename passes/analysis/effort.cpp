#include "passes/analysis/effort.h"

#include "passes/tree/error.h"

#include <algorithm>
#include <ctime>
#include <limits>
#include <utility>

namespace loopswap {
namespace {

constexpr int allowedSeconds = 5;
constexpr unsigned cheapQuestionsPerLook = 256;

thread_local double deadline = std::numeric_limits<double>::infinity();
thread_local double lastSeen = 0;
thread_local unsigned questions = 0;

double threadSeconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + (static_cast<double>(time.tv_nsec) / 1e9);
}

} // namespace

EffortLimit::EffortLimit()
    : outerDeadline_(
          std::exchange(deadline, std::min(deadline, threadSeconds() + allowedSeconds))) {}

EffortLimit::~EffortLimit() { deadline = outerDeadline_; }

void checkEffort(bool expensive) {
  if (expensive || ++questions % cheapQuestionsPerLook == 0) lastSeen = threadSeconds();
  if (lastSeen > deadline)
    throw Error(Error::Kind::Timeout, "the dependence analysis would take more than " +
                                          std::to_string(allowedSeconds) + " seconds");
}

} // namespace loopswap
