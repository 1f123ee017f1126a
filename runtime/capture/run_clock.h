#pragma once

#include <algorithm>
#include <cstdint>
#include <ctime>

namespace loopswap::capture {

/// The application's own time since this was made: the longer of the elapsed time and the time on
/// all processors. One thread at a time may pause it, to do other work.
class RunClock {
public:
  void pause() {
    pausedAt_ = readNs(CLOCK_MONOTONIC);
    threadPausedAt_ = readNs(CLOCK_THREAD_CPUTIME_ID);
    runNs_ = std::max(pausedAt_ - start_, readNs(CLOCK_PROCESS_CPUTIME_ID) - processorStart_);
  }

  void resume() {
    start_ += readNs(CLOCK_MONOTONIC) - pausedAt_;
    processorStart_ += readNs(CLOCK_THREAD_CPUTIME_ID) - threadPausedAt_;
  }

  /// As of the last pause.
  [[nodiscard]] std::int64_t runNs() const { return runNs_; }

private:
  static std::int64_t readNs(clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    return time.tv_sec * 1'000'000'000 + time.tv_nsec;
  }

  std::int64_t start_ = readNs(CLOCK_MONOTONIC);
  std::int64_t processorStart_ = readNs(CLOCK_PROCESS_CPUTIME_ID);
  std::int64_t pausedAt_ = 0;
  std::int64_t threadPausedAt_ = 0;
  std::int64_t runNs_ = 0;
};

} // namespace loopswap::capture
