#include "tools/report/write_summary.h"

#include "tools/report/nesting.h"
#include "tools/report/note_groups.h"
#include "tools/report/overview_text.h"
#include "tools/report/text_table.h"
#include "tools/report/write_text.h"

#include <fmt/format.h>

#include <algorithm>

namespace loopswap::report {
namespace {

// With these, the summary fits in 24 lines.
constexpr std::size_t mostLoops = 4;
constexpr std::size_t mostWarnings = 2;

/// A command is suggested only if it can help loops with this share of the run.
constexpr double leastShareForRemedy = 0.05;
constexpr double leastShareForKeptMemory = 0.2;

Remedy mostUsefulRemedy(const TracedRun& trace) {
  const Diagnoser diagnoser(trace);
  std::map<Remedy, double> helpedNs;
  const Nesting nesting(trace);
  for (const ShapeOfRegion& entry : trace.shapesByTime())
    helpedNs[diagnoser.diagnose(*entry.region, *entry.shape).remedy] +=
        nesting.totalsOf(*entry.region, *entry.shape).timeNs();
  for (const auto& [key, place] : trace.places)
    helpedNs[findingOfPlace(place, trace).remedy] += place.untimedNs;
  // Page faults go away for certain, whereas a search may find nothing.
  if (helpedNs[Remedy::KeepMemory] > leastShareForKeptMemory * trace.runNs())
    return Remedy::KeepMemory;
  // `tune` wins a tie, since it keeps the results as they are.
  const Remedy best =
      helpedNs[Remedy::FastMode] > helpedNs[Remedy::Tune] ? Remedy::FastMode : Remedy::Tune;
  return helpedNs[best] > leastShareForRemedy * trace.runNs() ? best : Remedy::None;
}

std::string nextCommand(const TracedRun& trace, const SummaryOptions& options) {
  const std::string program = shellWords(options.command);
  if (const auto command = commandThatHelps(trace, program)) return *command;
  if (options.traces.empty()) return "loopswap run --trace run.%r.trace -- " + program;
  return "loopswap report " + shellWords(options.traces) + " -o report.html";
}

/// Verify mode gives its results as information.
void writeWarnings(std::ostream& out, const TracedRun& trace) {
  const bool verifies = trace.processes.front().mode == "verify";
  std::size_t count = 0;
  for (const NoteGroup& note : groupNotes(trace.notes))
    if (verifies || (note.level == "warning" && ++count <= mostWarnings))
      out << printable(note.line()) << '\n';
  if (count > mostWarnings)
    out << "and " << counted(static_cast<long long>(count - mostWarnings), "more warning") << '\n';
}

void writeScreen(std::ostream& out, const TracedRun& trace, bool color) {
  std::vector<SourceLoop> loops = sourceLoops(trace);
  const Diagnoser diagnoser(trace);
  std::erase_if(loops, [&](const SourceLoop& loop) { return diagnoser.defersToOthers(loop); });
  std::vector<std::string> rest;
  if (loops.size() > mostLoops)
    rest.push_back(counted(static_cast<long long>(loops.size() - mostLoops), "more loop") +
                   " took less time.");
  if (std::string cold = coldRegionsText(trace); !cold.empty()) rest.push_back(std::move(cold));
  rest.emplace_back("--details shows more.");

  if (!loops.empty()) writeLoops(out, trace, loops, mostLoops, color);
  out << emphasized(fmt::format("{}", fmt::join(rest, " ")), Emphasis::Faint, color) << '\n';
  writeWarnings(out, trace);
  writeCoverage(out, trace);
}

} // namespace

std::optional<std::string> commandThatHelps(const TracedRun& trace, const std::string& program) {
  // `tune` also takes calls that are too brief to get hot.
  const Remedy remedy = trace.shapesByTime().empty() ? Remedy::Tune : mostUsefulRemedy(trace);
  if (remedy == Remedy::Tune) return "loopswap tune -- " + program;
  if (remedy == Remedy::FastMode) return "LOOPSWAP_FP=fast loopswap run -- " + program;
  if (remedy == Remedy::KeepMemory)
    return fmt::format("{} loopswap run -- {}", keepMemorySettings, program);
  return std::nullopt;
}

void writeSummary(std::ostream& out, const TracedRun& trace, const SummaryOptions& options) {
  if (options.details)
    writeText(out, trace, {.color = options.color});
  else
    writeScreen(out, trace, options.color);
  out << emphasized(printable(runTimeText(trace) + ": " + speedUpText(trace) + "."),
                    Emphasis::Strong, options.color)
      << "\nNext: " << printable(nextCommand(trace, options)) << '\n';
}

} // namespace loopswap::report
