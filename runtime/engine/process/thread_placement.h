// Where and at what priority the runtime's thread runs.
#pragma once

#include "runtime/support/move_thread.h"

#include <array>
#include <cstdint>

namespace loopswap::engine {

/// The processors and the scheduling policy of the thread that makes this. A new thread inherits
/// its creator's, which may by then be an OpenMP thread on one processor, or a real-time thread.
class ThreadPlacement {
public:
  ThreadPlacement() : policy_(sched_getscheduler(0)) {
    sched_getparam(0, &priority_);
    sched_getaffinity(0, sizeof allowed_, allowed_.data());
  }

  [[nodiscard]] std::uint32_t processors() const {
    const int count = CPU_COUNT_S(sizeof allowed_, allowed_.data());
    return count > 0 ? count : 1;
  }

  /// The first 1,024 processors.
  [[nodiscard]] const cpu_set_t& mask() const { return allowed_.front(); }

  void applyTo(pthread_t thread) const noexcept {
    pthread_setschedparam(thread, policy_, &priority_);
    pthread_setaffinity_np(thread, sizeof allowed_, allowed_.data());
    // The kernel often queues a new thread behind its creator, whose kernel it then interrupts.
    moveOff(sched_getcpu(), thread);
  }

private:
  int policy_;
  sched_param priority_{};
  std::array<cpu_set_t, 8> allowed_{};
};

} // namespace loopswap::engine
