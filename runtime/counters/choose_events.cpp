#include "runtime/counters/choose_events.h"

#include "runtime/counters/event_group.h"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <chrono>
#include <sstream>
#include <system_error>

namespace loopswap::counters {
namespace {

struct Failure {
  std::string problem;
  std::string remedy;
};

Failure explain(int error) {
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
std::optional<Failure> tryCounting(std::span<const Encoding> events, const System& system) {
  EventGroup group;
  if (const int error = group.open(system, events); error != 0) return explain(error);
  // Longer than the kernel takes to rotate multiplexed groups.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(12);
  Snapshot snapshot = group.read(system);
  while (snapshot.group != 0 && snapshot.runningNs == 0 &&
         std::chrono::steady_clock::now() < deadline)
    snapshot = group.read(system);
  group.close(system);
  if (snapshot.runningNs > 0) return std::nullopt;
  return Failure{"the events open but never count, as when others hold the counters",
                 "stop other profilers, or run `sysctl kernel.nmi_watchdog=0` as root"};
}

/// Adds a meter if the group still counts with it.
std::optional<Failure> tryAdding(Choice& choice, Meter meter, const std::vector<Encoding>& added,
                                 const System& system) {
  std::vector<Encoding> events = choice.events;
  events.insert(events.end(), added.begin(), added.end());
  if (events.size() > maxEvents)
    return Failure{"a group holds at most " + std::to_string(maxEvents) + " events",
                   "choose fewer events"};
  if (auto failure = tryCounting(events, system)) return failure;
  choice.events = std::move(events);
  choice.meterOf.resize(choice.events.size(), choice.availability.meters.size());
  choice.availability.meters.push_back(std::move(meter));
  return std::nullopt;
}

/// Keeps the first failure, which the others usually follow from.
void report(Choice& choice, const std::string& subject, const Failure& failure) {
  if (!choice.availability.problem.empty()) return;
  choice.availability.problem = subject + ": " + failure.problem;
  choice.availability.remedy = failure.remedy;
}

std::optional<Failure> tryRecipe(Choice& choice, const EventFormula& recipe, const System& system) {
  Meter meter{.level = recipe.level, .prefetches = recipe.prefetches};
  std::vector<Encoding> encodings;
  for (const Event& event : recipe.events) {
    meter.name += (meter.name.empty() ? "" : "+") + event.name;
    encodings.push_back(system.encode(event.name).encoding.value_or(event.encoding));
  }
  return tryAdding(choice, std::move(meter), encodings, system);
}

void chooseCacheMisses(Choice& choice, const Cpu& cpu, const System& system) {
  if (const auto failure = tryCounting(std::array{instructionsEvent()}, system)) {
    report(choice, "perf_event", *failure);
    return;
  }
  const std::vector<EventFormula> recipes = recipesFor(cpu);
  for (auto recipe = recipes.begin(); recipe != recipes.end(); ++recipe) {
    const std::vector<Meter>& meters = choice.availability.meters;
    if (!meters.empty() && meters.back().level == recipe->level) continue;
    const auto failure = tryRecipe(choice, *recipe, system);
    const bool lastResort = recipe + 1 == recipes.end() || recipe[1].level != recipe->level;
    if (failure && lastResort) report(choice, recipe->level + " misses", *failure);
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

std::optional<Failure> tryNamed(Choice& choice, const Meter& meter, const System& system) {
  std::vector<Encoding> encodings;
  std::istringstream names(meter.name);
  for (std::string name; std::getline(names, name, '+');) {
    const Encoded encoded = system.encode(name);
    if (!encoded.encoding)
      return Failure{encoded.problem,
                     "name events as libpfm4 lists them, after L1=, L2=, L3=, TLB= or nothing"};
    encodings.push_back(*encoded.encoding);
  }
  return tryAdding(choice, meter, encodings, system);
}

} // namespace

Choice chooseEvents(const std::string& wanted, const System& system) {
  const Cpu cpu = system.cpu();
  Choice choice{.hybrid = cpu.hybrid};
  bool anyNamed = false;
  std::istringstream items(wanted);
  for (std::string item; std::getline(items, item, ',');) {
    const Meter meter = parseMeter(item);
    if (meter.name.empty()) continue;
    anyNamed = true;
    if (const auto failure = tryNamed(choice, meter, system)) report(choice, meter.name, *failure);
  }
  if (!anyNamed) chooseCacheMisses(choice, cpu, system);
  return choice;
}

} // namespace loopswap::counters
