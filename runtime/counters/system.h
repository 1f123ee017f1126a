// Everything that the counters ask of the machine, so that tests can stand in for it.
#pragma once

#include "runtime/counters/event_table.h"

#include <functional>
#include <span>

namespace loopswap::counters {

/// Functions that return an integer give -errno when they fail.
struct PerfSystem {
  /// Counts the calling thread in user mode. `leader` is -1 for the first event of a group.
  std::function<int(const Encoding& event, int leader)> open;
  /// Starts a whole group.
  std::function<int(int leader)> enable;
  /// The kernel's number for the event behind a descriptor, or 0 if it is not an event.
  std::function<std::uint64_t(int descriptor)> identify;
  /// Fills in the event count, the two times and the values; returns the bytes read.
  std::function<long(int leader, std::span<std::uint64_t> words)> read;
  std::function<void(int descriptor)> close;
  std::function<Cpu()> cpu;
  std::function<Encoded(const std::string& name)> encode;
  /// See known_traffic.h.
  std::function<bool()> causeTraffic;
};

PerfSystem realPerfSystem();

} // namespace loopswap::counters
