#include "tools/report/overview_text.h"

#include "tools/report/text_table.h"

#include <fmt/format.h>

#include <algorithm>

namespace loopswap::report {
namespace {

/// A smaller share would be printed as zero.
constexpr double leastShownShare = 0.0005;

std::string percentage(double share) { return fmt::format("{:.1f}%", 100 * share); }

std::string savingText(const SourceLoop& loop, double runNs) {
  const std::optional<double> savedNs = loop.savedNs();
  if (!savedNs) return "-";
  const double ns = shownSavingNs(*savedNs, loop.winnerCount() > 0, runNs);
  return ns == 0 ? "none" : duration(std::abs(ns)) + (ns < 0 ? " lost" : "");
}

} // namespace

std::string runTimeText(const TracedRun& trace) {
  const TracedProcess& first = trace.processes.front();
  const std::size_t processes = trace.processes.size();
  return fmt::format("{}{} ran for {} ({} mode)",
                     first.command.empty() ? "The program" : first.command.front(),
                     processes > 1 ? fmt::format(", summed over {} processes,", processes) : "",
                     duration(trace.runNs()), first.mode);
}

std::string speedUpText(const TracedRun& trace) {
  if (trace.processes.front().mode == "stress") return "its speed means nothing in this mode";
  const std::optional<double> speedUp = trace.speedUp();
  if (!speedUp) return "its speed-up is not known, since the original code was not timed";
  return fmt::format("about {} as fast as on its original code{}", ratio(speedUp),
                     trace.lacksBaseline() ? ", partly by the model" : "");
}

std::string costText(const Totals& totals) {
  std::string text = fmt::format(
      "Tuning cost {} in trials and {} of waiting; the worker compiled for {}",
      duration(totals.trialNs), duration(totals.blockedNs), duration(totals.workerDuringRunNs()));
  if (totals.sharedNs > 0)
    text += fmt::format(", {} of it on the program's processors", duration(totals.sharedNs));
  if (totals.exitWorkerNs > 0)
    text += fmt::format(". After the run, it took {} more, mainly to simulate the caches for this "
                        "report",
                        duration(totals.exitWorkerNs));
  return text + ".";
}

std::string timeText(const Totals& totals) {
  return (totals.isEstimate() ? "~" : "") + duration(totals.timeNs());
}

std::string nameOf(const SourceLoop& loop) {
  if (loop.file().empty() && loop.shapes.empty()) return loop.kernel();
  const std::string location = loop.location();
  const std::string kind = loop.outer       ? fmt::format(", part of line {}", loop.outer->line)
                           : loop.isRun()   ? ", a run of loops"
                           : !loop.isLoop() ? ", outside its loops"
                                            : "";
  return fmt::format("{}  {}{}", loop.kernel(), location.substr(location.rfind('/') + 1), kind);
}

void writeCoverage(std::ostream& out, const TracedRun& trace) {
  const Coverage coverage = coverageOf(trace);
  const auto shares = [&](std::initializer_list<Outcome> outcomes) {
    std::vector<std::string> parts;
    for (const Outcome outcome : outcomes)
      parts.push_back(percentage(coverage.shares.at(outcome)) + " " + wordsFor(outcome));
    return fmt::format("{}", fmt::join(parts, ", "));
  };
  out << "In hot loops: "
      << shares({Outcome::Won, Outcome::NoGain, Outcome::NotTried, Outcome::Refused}) << ".\n";
  if (coverage.hasProfile)
    out << "The rest: " << shares({Outcome::NoRegion, Outcome::OutsideLoops}) << ", "
        << percentage(coverage.elsewhere) << " not sampled, such as waiting.\n";
  else
    out << "Elsewhere: " << percentage(coverage.elsewhere) << ". "
        << printable(noteOnElsewhere(trace)) << '\n';
  if (coverage.estimated >= leastShownShare)
    out << fmt::format("In these shares, {} of the time is estimated from samples.\n",
                       percentage(coverage.estimated));
  if (const std::string note = noteOnBusyProcessors(trace); !note.empty()) out << note << '\n';
}

void writeLoops(std::ostream& out, const TracedRun& trace, const std::vector<SourceLoop>& loops,
                std::size_t count, bool color) {
  const Coverage coverage = coverageOf(trace);
  const Diagnoser diagnoser(trace);
  std::vector<TextRow> rows{{{"time", "share", "saved", "shapes", "loop"}, Emphasis::Faint}};
  for (const SourceLoop& loop : loops) {
    if (rows.size() > count) break;
    const Finding finding = diagnoser.diagnose(loop);
    rows.push_back({{timeText(loop.totals), percentage(coverage.shareOf(loop.totals.timeNs())),
                     savingText(loop, trace.runNs()),
                     loop.shapes.empty() ? "-" : std::to_string(loop.shapes.size()), nameOf(loop)},
                    Emphasis::Strong,
                    {reasonWithLine(finding), finding.advice}});
  }
  const auto isEstimate = [](const TextRow& row) { return row.cells.front().starts_with('~'); };
  if (std::ranges::any_of(rows, isEstimate)) rows.front().cells.back() += " (~ marks an estimate)";
  writeTable(out, rows, ">>>><", color);
}

std::string coldRegionsText(const TracedRun& trace) {
  const auto cold = std::ranges::count_if(trace.regions, [](const auto& entry) {
    return entry.second.shapes.empty() && entry.second.outerHash.empty();
  });
  // A warning may give another cause.
  const bool warned = std::ranges::count(trace.notes, "warning", &TracedNote::level) > 0;
  const bool frozen = std::ranges::count(trace.processes, "frozen", &TracedProcess::mode) > 0;
  const char* why = warned   ? " ran no variant."
                    : frozen ? " had no stored winner."
                             : " ran too briefly to be tuned.";
  return cold > 0 ? counted(cold, "region") + why : "";
}

} // namespace loopswap::report
