// Which threads of a process are awake, from the kernel's records of context switches. Each moment
// of a run belongs in equal parts to the threads that are awake then.
#pragma once

#include <cstdint>
#include <map>

namespace loopswap::profile {

enum class ThreadState : std::uint8_t {
  Running,
  Preempted, ///< It could run, but another thread has its processor.
  Asleep,    ///< It is blocked, or has ended.
};

class ThreadStates {
public:
  /// Changes must come in the order of their times.
  void set(std::uint32_t thread, ThreadState state, std::uint64_t time);

  [[nodiscard]] std::size_t awakeCount() const { return isPreempted_.size(); }
  [[nodiscard]] std::size_t preemptedCount() const { return preemptedCount_; }
  /// The time that belongs to preempted threads, up to the last change.
  [[nodiscard]] double preemptedNs() const { return preemptedNs_; }

private:
  std::map<std::uint32_t, bool> isPreempted_; ///< For each thread that is awake.
  std::size_t preemptedCount_ = 0;
  std::uint64_t lastChange_ = 0;
  double preemptedNs_ = 0;
};

} // namespace loopswap::profile
