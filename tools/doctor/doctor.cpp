#include "tools/doctor/doctor.h"

#include "tools/report/text_table.h"

#include <fmt/format.h>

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

void writeMachine(std::ostream& out, const Readings& readings) {
  std::vector<TextRow> rows;
  rows.reserve(readings.machine.size());
  for (const auto& [name, value] : readings.machine)
    rows.push_back({{report::printable(name), report::printable(value)}});
  out << "Machine\n";
  report::writeTable(out, rows, "<<", false);
  out << '\n';
}

void writeCounters(std::ostream& out, const counters::Availability& availability) {
  out << "Counters\n";
  std::vector<TextRow> rows{{{"level", "prefetches", "events"}}};
  for (const counters::Meter& meter : availability.meters)
    rows.push_back({{meter.level.empty() ? "-" : report::printable(meter.level),
                     nameOf(meter.prefetches), report::printable(meter.name)}});
  if (!availability.meters.empty()) report::writeTable(out, rows, "<<<", false);
  if (!availability.problem.empty())
    out << "  Problem: " << report::printable(availability.problem)
        << "\n  Remedy: " << report::printable(availability.remedy) << '\n';
  if (availability.meters.empty()) out << "  Misses are simulated instead, and labelled so.\n";
  out << '\n';
}

TextRow rowOf(const Walk& walk, const Readings& readings) {
  const std::vector<counters::Meter>& meters = readings.counters.meters;
  TextRow row{{nameOf(walk.pattern), sizeText(walk.bytes), report::duration(walk.nsPerAccess)}};
  if (!walk.countsPerAccess) {
    row.cells.insert(row.cells.end(), meters.size(), "NOT COUNTED");
    return row;
  }
  const std::map<std::string, double> predicted = predictedMissesPerAccess(walk, readings.caches);
  const std::vector<CountCheck> checks = readings.checksOf(walk);
  for (std::size_t meter = 0; meter < meters.size(); ++meter) {
    std::string& cell =
        row.cells.emplace_back(fmt::format("{:.2f}", walk.countsPerAccess->at(meter)));
    if (const auto level = predicted.find(meters[meter].level); level != predicted.end())
      cell += fmt::format(" ({:.2f})", level->second);
    if (checks[meter] != CountCheck::CannotTell) cell += fmt::format(" {}", nameOf(checks[meter]));
  }
  return row;
}

void writeSelfTest(std::ostream& out, const Readings& readings) {
  const std::vector<counters::Meter>& meters = readings.counters.meters;
  std::vector<TextRow> rows{{{"walk", "buffer", "time"}}};
  for (const counters::Meter& meter : meters)
    rows[0].cells.push_back(report::printable(meter.level.empty() ? meter.name : meter.level));
  for (const Walk& walk : readings.walks) rows.push_back(rowOf(walk, readings));
  out << "Self-test: per access, on walks that visit each line or page of a buffer\n";
  report::writeTable(out, rows, "<>>" + std::string(meters.size(), '<'), false);
  out << (meters.empty() ? "  With no counters to check, only the times show the cache levels.\n"
                         : "  The cache model's predictions are in parentheses.\n");
  if (!readings.countedAll())
    out << "  The counters opened, but did not count a walk. Stop other profilers, and try "
           "again.\n";
  if (!readings.countedRightly())
    out << "  A counter disagrees with the known traffic. If the machine is idle, name better\n"
           "  events in LOOPSWAP_COUNTERS. For a bug report, run this again with --save FILE.\n";
}

} // namespace

bool examine(std::ostream& out, const Readings& readings) {
  writeMachine(out, readings);
  writeCaches(out, readings.caches);
  writeCounters(out, readings.counters);
  writeSelfTest(out, readings);
  return readings.pass();
}

} // namespace loopswap::doctor
