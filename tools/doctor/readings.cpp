#include "tools/doctor/readings.h"

#include "runtime/counters/processors.h"
#include "runtime/support/read_text.h"
#include "runtime/support/text.h"

#include <algorithm>
#include <fmt/format.h>
#include <sstream>
#include <sys/utsname.h>

#ifdef __aarch64__
#include <sys/auxv.h>
#endif

namespace loopswap::doctor {
namespace {

/// The fields of /proc/cpuinfo that decide which events a processor has, on x86-64 and on AArch64.
constexpr std::array processorFields{"vendor_id",       "cpu family", "model",
                                     "model name",      "stepping",   "microcode",
                                     "CPU implementer", "CPU part",   "CPU revision"};

std::vector<std::string> vectorUnits() {
  std::vector<std::string> units;
#ifdef __x86_64__
  units.emplace_back("SSE2 (128 bits)");
  if (__builtin_cpu_supports("avx"))
    units.emplace_back(__builtin_cpu_supports("avx2") ? "AVX2 (256 bits)" : "AVX (256 bits)");
  if (__builtin_cpu_supports("avx512f")) units.emplace_back("AVX-512 (512 bits)");
  if (__builtin_cpu_supports("fma")) units.emplace_back("FMA");
#elif defined(__aarch64__)
  units.emplace_back("NEON (128 bits)");
  if ((getauxval(AT_HWCAP) & HWCAP_SVE) != 0) units.emplace_back("SVE");
#else
  units.emplace_back("none known");
#endif
  return units;
}

std::map<std::string, std::string> describeMachine() {
  utsname system{};
  uname(&system);
  std::map<std::string, std::string> machine{
      {"kernel", fmt::format("{} {}", system.release, system.machine)},
      {"perf_event_paranoid", trimmed(readText("/proc/sys/kernel/perf_event_paranoid"))},
      {"transparent huge pages", trimmed(readText("/sys/kernel/mm/transparent_hugepage/enabled"))},
      {"vector units", fmt::format("{}", fmt::join(vectorUnits(), ", "))}};
  std::istringstream lines(readText("/proc/cpuinfo"));
  for (std::string line; std::getline(lines, line) && !line.empty();) {
    const std::size_t colon = line.find(':');
    const std::string name = trimmed(line.substr(0, colon));
    if (std::ranges::count(processorFields, name) != 0)
      machine[name] = trimmed(line.substr(colon + 1));
  }
  std::erase_if(machine, [](const auto& fact) { return fact.second.empty(); });
  return machine;
}

} // namespace

std::vector<CountCheck> Readings::checksOf(const Walk& walk) const {
  std::vector<CountCheck> checks;
  for (std::size_t meter = 0; walk.countsPerAccess && meter < counters.meters.size(); ++meter)
    checks.push_back(
        checkCount(walk.countsPerAccess->at(meter), walk, counters.meters[meter], caches));
  return checks;
}

bool Readings::countedAll() const {
  return counters.meters.empty() || std::ranges::all_of(walks, [](const Walk& walk) {
           return walk.countsPerAccess.has_value();
         });
}

bool Readings::countedRightly() const {
  const auto isWrong = [](CountCheck check) {
    return check == CountCheck::TooFew || check == CountCheck::TooMany;
  };
  return std::ranges::none_of(
      walks, [&](const Walk& walk) { return std::ranges::any_of(checksOf(walk), isWrong); });
}

Readings takeReadings(const CacheGeometry& caches, counters::Counters& counters) {
  Readings readings{describeMachine(), caches, counters.availability()};
  for (Walk walk : walksFor(caches)) {
    counters::untilOneProcessor([&] {
      walk = measure(walk, caches, counters);
      // Once no core has counted, trying all of them again would only take time.
      return walk.countsPerAccess || readings.counters.meters.empty() || !readings.countedAll();
    });
    readings.walks.push_back(walk);
  }
  return readings;
}

} // namespace loopswap::doctor
