#pragma once

#include "runtime/counters/system.h"

namespace loopswap::counters {

/// The descriptors of events that count one thread together. The application may close them and
/// reuse their numbers, so each is identified before it is read or closed. A group is never
/// disabled: after a fork, that would stop the parent's.
class EventGroup {
public:
  /// Returns 0 or an errno. Whatever was open is closed first.
  int open(const PerfSystem& system, std::span<const Encoding> events);
  void close(const PerfSystem& system);
  [[nodiscard]] Reading read(const PerfSystem& system) const;

private:
  std::size_t size_ = 0;
  std::array<int, maxEvents> descriptors_{};
  std::array<std::uint64_t, maxEvents> ids_{};
};

} // namespace loopswap::counters
