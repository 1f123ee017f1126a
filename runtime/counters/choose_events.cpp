#include "runtime/counters/choose_events.h"

#include "runtime/counters/event_group.h"
#include "runtime/counters/known_traffic.h"
#include "runtime/counters/processors.h"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <chrono>
#include <sstream>
#include <system_error>

namespace loopswap::counters {
namespace {

/// Longer than the kernel takes to rotate multiplexed groups.
constexpr std::chrono::milliseconds longestWaitForPmu(12);
/// Of the known traffic's misses. An event may leave out stores, and lines that were prefetched.
constexpr double leastCountedShare = 0.25;
/// The traffic is brief, so it can fall into another group's turn on the PMU.
constexpr int mostTrafficAttempts = 16;

struct CountingFailure {
  std::string problem;
  std::string remedy;
};

CountingFailure explain(int error) {
  switch (error) {
  case ENOENT:
  case ENODEV:
  case EOPNOTSUPP:
    return {"this machine does not offer the hardware event",
            "in a virtual machine, enable the virtual PMU or use a bare-metal instance"};
  case EACCES:
    return {"the kernel does not let this user count events",
            "run `sysctl kernel.perf_event_paranoid=2` as root"};
  case EPERM:
    return {"perf_event_open is forbidden, as by a container's seccomp profile",
            "allow that system call, or give the container CAP_PERFMON"};
  case ENOSYS:
    return {"the kernel has no perf_event_open", "use a kernel built with CONFIG_PERF_EVENTS"};
  case EINVAL:
    return {"the kernel rejects the event, or the group is too large for this PMU",
            "choose fewer or other events"};
  case EMFILE:
  case ENFILE:
    return {"no file descriptors are left, and each event of each thread needs one",
            "raise `ulimit -n`"};
  case EBUSY: return {"another program has the PMU to itself", "stop the other profiler"};
  default:
    return {"perf_event_open failed: " + std::generic_category().message(error),
            "see whether `perf stat -e instructions true` works"};
  }
}

/// A group that opens may still never get a turn on the PMU.
bool getsToRun(const EventGroup& group, const PerfSystem& system) {
  const auto deadline = std::chrono::steady_clock::now() + longestWaitForPmu;
  Reading reading = group.read(system);
  while (reading.group != 0 && reading.runningNs == 0 &&
         std::chrono::steady_clock::now() < deadline)
    reading = group.read(system);
  return reading.runningNs > 0;
}

/// Whether the sum of the group's events from `first` on sees the known traffic.
bool countsMisses(const EventGroup& group, std::size_t first, const std::string& level,
                  const PerfSystem& system) {
  const auto known = static_cast<double>(level == "TLB" ? knownPages : knownLines);
  for (int attempt = 0; attempt < mostTrafficAttempts; ++attempt) {
    const Reading before = group.read(system);
    if (!system.causeTraffic()) return false;
    const Reading after = group.read(system);
    double count = 0;
    for (std::size_t event = first; event < maxEvents && after.group != 0; ++event)
      count += static_cast<double>(after.values[event] - before.values[event]);
    if (count >= leastCountedShare * known) return true;
    if (after.runningNs - before.runningNs == after.enabledNs - before.enabledNs) break;
  }
  return false;
}

/// If `level` is not empty, the events from `first` on must add up to its misses.
std::optional<CountingFailure> tryCounting(std::span<const Encoding> events,
                                           const PerfSystem& system, std::size_t first = 0,
                                           const std::string& level = {}) {
  EventGroup group;
  if (const int error = group.open(system, events); error != 0) return explain(error);
  const bool runs = getsToRun(group, system);
  const bool counts = runs && (level.empty() || countsMisses(group, first, level, system));
  group.close(system);
  if (counts) return std::nullopt;
  if (runs)
    return CountingFailure{"the event runs but does not count known " + level + " misses",
                           "a hypervisor may filter it, or the core may lack it; name another "
                           "event in LOOPSWAP_COUNTERS"};
  return CountingFailure{"the events open but never count, as when others hold the counters",
                         "stop other profilers, or run `sysctl kernel.nmi_watchdog=0` as root"};
}

/// Adds a meter if the group still runs with it, and it counts what it is said to.
std::optional<CountingFailure> tryAdding(EventSelection& selection, Meter meter,
                                         const std::vector<Encoding>& added,
                                         const PerfSystem& system) {
  std::vector<Encoding> events = selection.events;
  events.insert(events.end(), added.begin(), added.end());
  if (events.size() > maxEvents)
    return CountingFailure{"a group holds at most " + std::to_string(maxEvents) + " events",
                           "choose fewer events"};
  if (auto failure = tryCounting(events, system, selection.events.size(), meter.level))
    return failure;
  selection.events = std::move(events);
  selection.meterOf.resize(selection.events.size(), selection.availability.meters.size());
  selection.availability.meters.push_back(std::move(meter));
  return std::nullopt;
}

/// Keeps the first failure, which the others usually follow from.
void report(EventSelection& selection, const std::string& what, const CountingFailure& failure) {
  if (!selection.availability.problem.empty()) return;
  selection.availability.problem = what + ": " + failure.problem;
  selection.availability.remedy = failure.remedy;
}

std::optional<CountingFailure> tryFormula(EventSelection& selection, const EventFormula& formula,
                                          const PerfSystem& system) {
  Meter meter{.level = formula.level, .prefetches = formula.prefetches};
  std::vector<Encoding> encodings;
  for (const PmuEvent& event : formula.events) {
    meter.name += (meter.name.empty() ? "" : "+") + event.name;
    encodings.push_back(system.encode(event.name).encoding.value_or(event.encoding));
  }
  return tryAdding(selection, std::move(meter), encodings, system);
}

void chooseCacheMisses(EventSelection& selection, const Cpu& cpu, const PerfSystem& system) {
  if (const auto failure = tryCounting(std::array{instructionsEvent()}, system)) {
    report(selection, "perf_event", *failure);
    return;
  }
  const std::vector<EventFormula> formulas = formulasFor(cpu);
  for (auto formula = formulas.begin(); formula != formulas.end(); ++formula) {
    const std::vector<Meter>& meters = selection.availability.meters;
    if (!meters.empty() && meters.back().level == formula->level) continue;
    const auto failure = tryFormula(selection, *formula, system);
    const bool lastResort = formula + 1 == formulas.end() || formula[1].level != formula->level;
    if (failure && lastResort) report(selection, formula->level + " misses", *failure);
  }
}

/// An event's own modifiers may hold '=' too, as in "UOPS_ISSUED:ANY:c=1".
Meter parseMeter(std::string text) {
  std::erase_if(text, [](unsigned char c) { return std::isspace(c) != 0; });
  const std::size_t equals = text.find('=');
  std::string level = text.substr(0, equals == std::string::npos ? 0 : equals);
  for (char& c : level) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  if (level != "L1" && level != "L2" && level != "L3" && level != "TLB") return {.name = text};
  return {.level = level, .name = text.substr(equals + 1)};
}

std::optional<CountingFailure> tryNamed(EventSelection& selection, const Meter& meter,
                                        const PerfSystem& system) {
  std::vector<Encoding> encodings;
  std::istringstream names(meter.name);
  for (std::string name; std::getline(names, name, '+');) {
    const Encoded encoded = system.encode(name);
    if (!encoded.encoding)
      return CountingFailure{
          encoded.problem,
          "name events as libpfm4 lists them, after L1=, L2=, L3=, TLB= or nothing"};
    encodings.push_back(*encoded.encoding);
  }
  return tryAdding(selection, meter, encodings, system);
}

EventSelection chooseOnThisCore(const std::string& wanted, const Cpu& cpu,
                                const PerfSystem& system) {
  EventSelection selection{.hybrid = cpu.hybrid};
  bool anyNamed = false;
  std::istringstream items(wanted);
  for (std::string item; std::getline(items, item, ',');) {
    const Meter meter = parseMeter(item);
    if (meter.name.empty()) continue;
    anyNamed = true;
    if (const auto failure = tryNamed(selection, meter, system))
      report(selection, meter.name, *failure);
  }
  if (!anyNamed) chooseCacheMisses(selection, cpu, system);
  return selection;
}

} // namespace

EventSelection chooseEvents(const std::string& wanted, const PerfSystem& system) {
  const Cpu cpu = system.cpu();
  if (!cpu.hybrid) return chooseOnThisCore(wanted, cpu, system);
  EventSelection selection;
  untilOneProcessor([&] {
    selection = chooseOnThisCore(wanted, cpu, system);
    return !selection.events.empty();
  });
  return selection;
}

} // namespace loopswap::counters
