#pragma once

#include "runtime/counters/known_traffic.h"
#include "runtime/counters/system.h"

#include <algorithm>
#include <cerrno>
#include <map>

namespace loopswap::counters {

/// A PMU whose every answer a test can set. It must outlive the systems it gives out.
struct FakePmu {
  Cpu cpu{Vendor::Intel, 6, 0x55};
  /// The errno with which opening an event fails, given how many are open; 0 for success.
  std::function<int(const Encoding&, std::size_t)> openError = [](auto&, auto) { return 0; };
  /// Groups with more events open, but never count.
  std::size_t freeCounters = maxEvents;
  bool readsNothing = false;
  /// What each read adds to the two times, and to the count of each event.
  std::uint64_t enabledStep = 100;
  std::uint64_t runningStep = 100;
  std::uint64_t countStep = 10;
  /// Such an event runs, but sees nothing of the known traffic.
  std::function<bool(const Encoding&)> isDead = [](auto&) { return false; };
  /// Groups run only while this is true.
  std::function<bool()> isOnItsCore = [] { return true; };

  std::map<int, Encoding> open;
  int nextDescriptor = 3;
  std::uint64_t reads = 0;
  std::uint64_t trafficLines = 0;

  PerfSystem system() {
    return {.open =
                [this](const Encoding& event, int) {
                  if (const int error = openError(event, open.size())) return -(errno = error);
                  open[nextDescriptor] = event;
                  return nextDescriptor++;
                },
            .enable = [](int) { return 0; },
            .identify = [this](int d) { return open.contains(d) ? std::uint64_t(d) : 0; },
            .read = [this](int, std::span<std::uint64_t> words) { return read(words); },
            .close = [this](int descriptor) { open.erase(descriptor); },
            .cpu = [this] { return cpu; },
            .encode = [](const std::string&) { return Encoded{.problem = "event not found"}; },
            .causeTraffic = [this] { return (trafficLines += knownLines) > 0; }};
  }

  long read(std::span<std::uint64_t> words) {
    if (readsNothing) return 0;
    ++reads;
    for (std::size_t word = 3; const auto& [descriptor, event] : open)
      if (word < words.size())
        words[word++] = (reads * countStep) + (isDead(event) ? 0 : trafficLines);
    words[0] = open.size();
    words[1] = reads * enabledStep;
    words[2] = open.size() > freeCounters || !isOnItsCore() ? 0 : reads * runningStep;
    return static_cast<long>(8 * (3 + open.size()));
  }
};

} // namespace loopswap::counters
