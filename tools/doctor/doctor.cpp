#include "tools/doctor/doctor.h"

#include "runtime/counters/processors.h"
#include "tools/doctor/self_test.h"
#include "tools/report/text_table.h"

#include <algorithm>
#include <fmt/format.h>

#ifdef __aarch64__
#include <sys/auxv.h>
#endif

namespace loopswap::doctor {
namespace {

using report::TextRow;

std::string sizeText(std::int64_t bytes) {
  if (bytes % (1 << 20) == 0) return fmt::format("{} MiB", bytes >> 20);
  if (bytes % (1 << 10) == 0) return fmt::format("{} KiB", bytes >> 10);
  return fmt::format("{} B", bytes);
}

void writeCaches(std::ostream& out, const CacheGeometry& caches) {
  std::vector<CacheLevel> levels = caches.levels;
  levels.push_back(caches.tlb);
  std::vector<TextRow> rows{{{"level", "size", "ways", "line"}}};
  for (const CacheLevel& level : levels)
    rows.push_back({{level.name, sizeText(level.bytes), std::to_string(level.ways),
                     sizeText(level.lineBytes)}});
  out << "Caches\n";
  report::writeTable(out, rows, "<>>>", false);
  out << "  As LOOPSWAP_CACHES: " << printCaches(caches) << "\n\n";
}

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

const char* prefetchText(counters::Prefetches prefetches) {
  if (prefetches == counters::Prefetches::Unknown) return "unknown";
  return prefetches == counters::Prefetches::Included ? "included" : "left out";
}

void writeCounters(std::ostream& out, const counters::Availability& availability) {
  out << "Counters\n";
  std::vector<TextRow> rows{{{"level", "prefetches", "events"}}};
  for (const counters::Meter& meter : availability.meters)
    rows.push_back({{meter.level.empty() ? "-" : meter.level, prefetchText(meter.prefetches),
                     report::printable(meter.name)}});
  if (!availability.meters.empty()) report::writeTable(out, rows, "<<<", false);
  if (!availability.problem.empty())
    out << "  Problem: " << report::printable(availability.problem)
        << "\n  Remedy: " << availability.remedy << '\n';
  if (availability.meters.empty()) out << "  Misses are simulated instead, and labelled so.\n";
  out << '\n';
}

const char* checkText(CountCheck result) {
  switch (result) {
  case CountCheck::Right: return " ok";
  case CountCheck::TooFew: return " TOO FEW";
  case CountCheck::TooMany: return " TOO MANY";
  case CountCheck::CannotTell: break;
  }
  return "";
}

const char* patternText(Pattern pattern) {
  switch (pattern) {
  case Pattern::Chase: return "random loads";
  case Pattern::Stream: return "loads in order";
  case Pattern::Store: return "stores in order";
  case Pattern::Pages: break;
  }
  return "random pages";
}

bool writeSelfTest(std::ostream& out, const CacheGeometry& caches, counters::Counters& counters) {
  const std::vector<counters::Meter>& meters = counters.availability().meters;
  std::vector<TextRow> rows{{{"walk", "buffer", "time"}}};
  for (const counters::Meter& meter : meters)
    rows[0].cells.push_back(meter.level.empty() ? report::printable(meter.name) : meter.level);
  bool right = true;
  bool counted = true;
  for (Walk walk : walksFor(caches)) {
    counters::untilOneProcessor([&] {
      walk = measure(walk, caches, counters);
      // Once no core has counted, trying all of them again would only take time.
      return walk.countsPerAccess || meters.empty() || !counted;
    });
    TextRow& row = rows.emplace_back(TextRow{
        {patternText(walk.pattern), sizeText(walk.bytes), report::duration(walk.nsPerAccess)}});
    counted = counted && (walk.countsPerAccess || meters.empty());
    if (!walk.countsPerAccess) row.cells.resize(rows[0].cells.size(), "NOT COUNTED");
    for (std::size_t m = 0; m < meters.size() && walk.countsPerAccess; ++m) {
      const double count = (*walk.countsPerAccess)[m];
      const CountCheck result = checkCount(count, walk, meters[m], caches);
      right = right && result != CountCheck::TooFew && result != CountCheck::TooMany;
      row.cells.push_back(fmt::format("{:.2f}{}", count, checkText(result)));
    }
  }
  out << "Self-test: per access, on walks that visit each line or page of a buffer\n";
  report::writeTable(out, rows, "<>>" + std::string(meters.size(), '<'), false);
  if (meters.empty()) out << "  With no counters to check, only the times show the cache levels.\n";
  if (!counted)
    out << "  The counters opened, but did not count a walk. Stop other profilers, and try "
           "again.\n";
  if (!right)
    out << "  A counter disagrees with the known traffic. If the machine is idle, name better\n"
           "  events in LOOPSWAP_COUNTERS.\n";
  return right && counted;
}

} // namespace

bool examine(std::ostream& out, const CacheGeometry& caches, counters::Counters& counters) {
  writeCaches(out, caches);
  out << fmt::format("Vector units\n  {}\n\n", fmt::join(vectorUnits(), ", "));
  writeCounters(out, counters.availability());
  out.flush();
  return writeSelfTest(out, caches, counters);
}

} // namespace loopswap::doctor
