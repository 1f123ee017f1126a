// Answers the runtime's perf_event system calls as a Zen 3 would, with the counts that a test asks
// for. That processor counts L1, L2 and the TLB, and leaves L3 to the simulator.
//
//   PMU_MISSES   the misses of L1, L2 and the TLB between two reads, as "5000 0 0"
//   PMU_NOISE    each count is off by up to this share, and every seventh is ten times too high
//   PMU_RUNNING  the share of the time that a group is on the PMU; every fifth call it gets none
//   PMU_COUNTERS how many events fit in a group; with 3, Zen's prefetch events must be given up
#include "runtime/counters/known_traffic.h"
#include "runtime/counters/system.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <random>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker's names.
extern "C" long __real_syscall(long number, ...);
extern "C" int __real_ioctl(int descriptor, unsigned long request, ...);
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace loopswap::counters {
namespace {

/// Above any real descriptor. Only the leader's number is used again, so a group has just that one.
constexpr long firstDescriptor = 1 << 30;
constexpr double nsBetweenReads = 1e6;

double setting(const char* name, double otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::strtod(text, nullptr) : otherwise;
}

/// An L2 count that includes prefetches is the sum of three events, and has all misses in the
/// first.
double missesBetweenReads(const perf_event_attr& event) {
  std::array<double, 3> misses{};
  char* text = std::getenv("PMU_MISSES");
  for (double& count : misses) count = std::strtod(text, &text);
  if (event.type == PERF_TYPE_RAW && event.config == 0xe060) return misses[0];
  if (event.type == PERF_TYPE_RAW && event.config == 0x864) return misses[1];
  return event.type == PERF_TYPE_HW_CACHE ? misses[2] : 0;
}

class ScriptedPmu {
public:
  long open(const perf_event_attr& event, long leader) {
    const std::scoped_lock lock(mutex_);
    if (event.exclude_kernel == 0) return fail(EACCES);
    if (leader < 0) {
      leader = firstDescriptor + static_cast<long>(groups_.size());
      groups_.emplace_back();
    }
    Group& group = groups_.at(leader - firstDescriptor);
    if (static_cast<double>(group.events.size()) >= setting("PMU_COUNTERS", maxEvents))
      return fail(EINVAL);
    group.events.push_back({missesBetweenReads(event)});
    return leader;
  }

  long read(long leader, std::uint64_t* words) {
    const std::scoped_lock lock(mutex_);
    Group& group = groups_.at(leader - firstDescriptor);
    ++group.reads;
    double running = setting("PMU_RUNNING", 1);
    if (running < 1 && group.reads % 10 == 0) running = 0;
    const double noise = setting("PMU_NOISE", 0);
    const double burst = noise > 0 && group.reads % 14 == 0 ? 10 : 1;
    group.runningNs += running * nsBetweenReads;
    words[0] = group.events.size();
    words[1] = static_cast<std::uint64_t>(group.reads * nsBetweenReads);
    words[2] = static_cast<std::uint64_t>(group.runningNs);
    for (std::size_t word = 3; Event& event : group.events) {
      const double error = noise * std::uniform_real_distribution(-1.0, 1.0)(random_);
      event.count += running * burst * (1 + error) * event.missesBetweenReads;
      words[word++] = static_cast<std::uint64_t>(event.count);
    }
    return static_cast<long>(sizeof *words * (3 + group.events.size()));
  }

  void countKnownTraffic() {
    const std::scoped_lock lock(mutex_);
    for (Event& event : groups_.back().events) event.count += knownLines;
  }

private:
  struct Event {
    double missesBetweenReads = 0;
    double count = 0;
  };
  struct Group {
    std::vector<Event> events;
    int reads = 0;
    double runningNs = 0;
  };

  static long fail(int error) {
    errno = error;
    return -1;
  }

  std::mutex mutex_;
  std::vector<Group> groups_;
  std::minstd_rand random_;
};

/// It is never destroyed, since threads may read while the process exits.
ScriptedPmu& pmu() {
  static auto* const instance = new ScriptedPmu;
  return *instance;
}

template <std::size_t Count> std::array<long, Count> argumentsIn(std::va_list list) {
  std::array<long, Count> arguments{};
  for (long& argument : arguments) argument = va_arg(list, long);
  return arguments;
}

} // namespace

PerfSystem unscriptedSystem() asm("__real__ZN8loopswap8counters14realPerfSystemEv");
PerfSystem scriptedSystem() asm("__wrap__ZN8loopswap8counters14realPerfSystemEv");

PerfSystem scriptedSystem() {
  PerfSystem system = unscriptedSystem();
  system.cpu = [] { return Cpu{Vendor::Amd, 0x19, 1}; };
  system.encode = [](const std::string&) { return Encoded{}; };
  system.causeTraffic = [] {
    pmu().countKnownTraffic();
    return true;
  };
  return system;
}

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker's names.
extern "C" long __wrap_syscall(long number, ...) {
  std::va_list list;
  va_start(list, number);
  const auto [a, b, c, d, e, f] = argumentsIn<6>(list);
  va_end(list);
  if (number == SYS_perf_event_open)
    return pmu().open(*reinterpret_cast<const perf_event_attr*>(a), static_cast<int>(d));
  if (number == SYS_read && static_cast<int>(a) >= firstDescriptor)
    return pmu().read(static_cast<int>(a), reinterpret_cast<std::uint64_t*>(b));
  return __real_syscall(number, a, b, c, d, e, f);
}

extern "C" int __wrap_ioctl(int descriptor, unsigned long request, ...) {
  std::va_list list;
  va_start(list, request);
  const auto [argument] = argumentsIn<1>(list);
  va_end(list);
  if (descriptor < firstDescriptor) return __real_ioctl(descriptor, request, argument);
  if (request == PERF_EVENT_IOC_ID) *reinterpret_cast<std::uint64_t*>(argument) = descriptor;
  return 0;
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

} // namespace loopswap::counters
