#include "tools/report/write_text.h"

#include "tools/report/note_groups.h"
#include "tools/report/text_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace loopswap::report {
namespace {

/// With fewer, the tables of the shapes are overview enough.
constexpr std::size_t fewestShapesForLoopTable = 3;

std::string atLine(std::int64_t line) { return line > 0 ? fmt::format("line {}: ", line) : ""; }

/// `others` is how many more schedules were left out for the same reason.
std::string refusalText(const TracedRefusal& refusal, std::size_t others = 0) {
  const std::string schedules =
      refusal.schedule + (others > 0 ? " and " + counted(others, "other schedule") : "");
  return (refusal.unknown ? "gave up on " + schedules + ", which may be legal"
                          : "refused " + schedules) +
         ": " + atLine(refusal.line) + refusal.reason;
}

std::string outcome(const TracedShape& shape, bool stress) {
  if (shape.refusal) return "left as it is: " + atLine(shape.refusal->line) + shape.refusal->text;
  if (stress) return "stress mode picks no winner";
  if (shape.winner == 0 && shape.variants.size() > 1) return "the original was kept";
  if (shape.winner == 0) {
    const bool decided = !shape.phases.empty() && shape.phases.back().phase != "searching" &&
                         !shape.phases.back().reason.empty();
    return "no variant was compiled: " + (decided ? shape.phases.back().reason
                                                  : "the run ended first (LOOPSWAP_BUDGET allows "
                                                    "more, and `tune` needs no long run)");
  }
  std::string text = fmt::format("winner #{}", shape.winner);
  if (const auto factor = shape.speedUp(shape.variants.at(shape.winner)))
    text += fmt::format(", {} the original's speed", ratio(factor));
  const auto swap = std::find_if(shape.swaps.rbegin(), shape.swaps.rend(),
                                 [&](const TracedSwap& s) { return s.to == shape.winner; });
  if (swap == shape.swaps.rend()) return text;
  text += fmt::format(", swapped in at call {}", swap->call);
  return swap->reason == "faster" ? text : fmt::format("{} ({})", text, swap->reason);
}

std::string saving(const TracedRun& trace) {
  const std::optional<double> predicted = trace.predictedSavedNs();
  if (trace.lacksBaseline() && !predicted)
    return "Time saved is not known: the original code was not timed.";
  const double net = trace.totals().netSavedNs() + predicted.value_or(0);
  return fmt::format("Time {} against the original code, net of tuning: {}{}.",
                     net < 0 ? "lost" : "saved", duration(std::abs(net)),
                     predicted ? ", by the model where the original was not timed" : "");
}

/// A terminal is narrow: beyond the first, a level that no variant misses is left out.
std::vector<std::string> shownLevels(const TracedShape& shape) {
  std::vector<std::string> levels = levelsOf(shape);
  const auto neverMissed = [&](const std::string& level) {
    return std::ranges::none_of(shape.variants, [&](const auto& entry) {
      const TracedVariant& variant = entry.second;
      return missesAt(variant.predicted, level) >= 1.0 || missesAt(variant.measured, level) >= 1.0;
    });
  };
  if (!levels.empty())
    levels.erase(std::remove_if(levels.begin() + 1, levels.end(), neverMissed), levels.end());
  return levels;
}

class TextWriter {
public:
  TextWriter(std::ostream& out, const TracedRun& trace, const TextOptions& options)
      : out_(out), trace_(trace), options_(options) {}

  void write() {
    writeVerdict();
    std::vector<ShapeOfRegion> shapes = trace_.shapesByTime();
    if (options_.reasons && shapes.size() >= fewestShapesForLoopTable) writeLoops();
    const bool bySaving = options_.order == LoopOrder::ByTimeSaved;
    if (bySaving)
      std::ranges::sort(shapes, {}, [](const ShapeOfRegion& entry) {
        const Totals& totals = entry.shape->totals;
        return std::tuple(-totals.netSavedNs(), -totals.runNs, entry.regionId, entry.shapeId);
      });
    const std::size_t shown = std::min(shapes.size(), options_.top);
    for (std::size_t i = 0; i < shown; ++i) writeShape(*shapes[i].region, *shapes[i].shape);
    out_ << '\n';
    if (shown < shapes.size())
      line(fmt::format("Not shown: {} that {} less time; see `loopswap report --top`.",
                       counted(shapes.size() - shown, "shape"), bySaving ? "saved" : "took"));
    writeColdRegions();
    writeNotes(shown > 0);
  }

private:
  void line(const std::string& text, Emphasis emphasis = Emphasis::None) {
    out_ << emphasized(printable(text), emphasis, options_.color) << '\n';
  }

  [[nodiscard]] bool isStress() const { return trace_.processes.front().mode == "stress"; }

  void writeVerdict() {
    const TracedProcess& first = trace_.processes.front();
    const Totals totals = trace_.totals();
    const std::size_t processes = trace_.processes.size();
    line(fmt::format("{}{} ran for {}, {} of it in tuned loops ({} mode).",
                     first.command.empty() ? "The program" : first.command.front(),
                     processes > 1 ? fmt::format(", summed over {} processes,", processes) : "",
                     duration(trace_.runNs()), duration(totals.runNs), first.mode));
    if (!isStress()) line(saving(trace_), Emphasis::Strong);
    line(fmt::format("Tuning cost {} in trials and {} of waiting; the worker compiled for {}{}.",
                     duration(totals.trialNs), duration(totals.blockedNs),
                     duration(totals.workerNs),
                     totals.sharedNs > 0 ? fmt::format(", {} of it on the program's processors",
                                                       duration(totals.sharedNs))
                                         : ""));
  }

  void writeLoops() {
    const std::vector<SourceLoop> loops = sourceLoops(trace_, options_.order);
    // Threads can spend more time in loops than the run took.
    const double wholeNs = std::max({trace_.runNs(), trace_.totals().runNs, 1.0});
    std::vector<TextRow> rows{{{"time", "share", "saved", "shapes", "loop"}, Emphasis::Faint}};
    for (const SourceLoop& loop : loops) {
      if (rows.size() > options_.top) break;
      const std::string location = loop.region().location();
      rows.push_back(
          {{duration(loop.totals.runNs), fmt::format("{:.1f}%", 100 * loop.totals.runNs / wholeNs),
            duration(loop.savedNs()), std::to_string(loop.shapes.size()),
            fmt::format("{}  {}{}", loop.region().kernel, location.substr(location.rfind('/') + 1),
                        loop.outer ? fmt::format(", part of line {}", loop.outer->line) : "")}});
    }
    out_ << '\n';
    writeTable(out_, rows, ">>>><", options_.color);
    if (loops.size() > options_.top)
      line("  and " + counted(loops.size() - options_.top, "more loop"), Emphasis::Faint);
  }

  void writeShape(const TracedRegion& region, const TracedShape& shape) {
    out_ << '\n';
    line(fmt::format("{}  {}  {}", region.kernel, region.location(), shape.label()),
         Emphasis::Strong);
    line(fmt::format("  {} in {}; {}", counted(shape.totals.calls, "call"),
                     duration(shape.totals.runNs), outcome(shape, isStress())));
    if (!shape.refusal) writeVariants(shape);
    if (options_.reasons) writeReasons(shape);
  }

  void writeVariants(const TracedShape& shape) {
    const std::vector<std::string> levels = shownLevels(shape);
    TextRow heading{{"#", "order", "width", "calls", "median", "speed"}, Emphasis::Faint};
    for (const std::string& level : levels)
      heading.cells.insert(heading.cells.end(), {level + " pred", "meas"});
    heading.cells.insert(heading.cells.end(), {"source", "schedule"});
    std::vector<TextRow> rows{heading};
    for (const auto& [id, variant] : shape.variants) {
      const bool won = id == shape.winner && id != 0;
      const char* mark = won ? "*" : variant.state == "banned" ? "banned " : "";
      if (!won && variant.state == "testing" && !isStress()) {
        mark = "?";
        anyUndecided_ = true;
      }
      TextRow row{{fmt::format("{}{}", mark, id), variant.loopOrder,
                   std::to_string(variant.vectorWidth), std::to_string(variant.calls),
                   duration(variant.medianNs), ratio(shape.speedUp(variant))},
                  won ? Emphasis::Good : Emphasis::None};
      for (const std::string& level : levels)
        row.cells.insert(row.cells.end(), {quantity(missesAt(variant.predicted, level)),
                                           quantity(missesAt(variant.measured, level))});
      row.cells.insert(row.cells.end(),
                       {variant.measured.empty() ? "-" : variant.source, variant.schedule});
      rows.push_back(std::move(row));
    }
    writeTable(out_, rows, "><>>>>" + std::string(2 * levels.size(), '>') + "<<", options_.color);
  }

  void writeReasons(const TracedShape& shape) {
    for (const TracedRemark& remark : shape.remarks) once("  " + atLine(remark.line) + remark.text);
    for (const TracedCompile& compile : shape.compiles)
      if (compile.outcome == "refused")
        once("  " + refusalText({compile.schedule, compile.reason, compile.line, compile.unknown}));
      else if (compile.outcome == "failed")
        once(fmt::format("  failed {}: {}{}", compile.schedule, atLine(compile.line),
                         compile.reason));
    writeRefusedSchedules(shape.refusedSchedules);
    for (const auto& [id, variant] : shape.variants)
      if (variant.guessedShare > 0.0)
        line(fmt::format("  #{}: the simulator guessed {:.0f}% of the addresses", id,
                         100 * *variant.guessedShare));
    std::size_t agreements = 0;
    for (const auto& [id, variant] : shape.variants)
      for (const TracedVerdict& verdict : variant.verdicts) {
        if (verdict.finding == "agrees")
          ++agreements;
        else
          once(fmt::format("  #{} {}: {}{}{}", id, verdict.level, verdict.finding,
                           verdict.response.empty() ? "" : "; ", verdict.response));
      }
    if (agreements > 0)
      line("  measured misses agree with the model in " + counted(agreements, "comparison"));
    written_.clear();
  }

  /// One dependence often rules out many schedules, so each reason gets one line.
  void writeRefusedSchedules(const std::vector<TracedRefusal>& refusals) {
    const auto causeOf = [](const TracedRefusal& refusal) {
      return std::tuple(refusal.line, std::string_view(refusal.reason), refusal.unknown);
    };
    std::map<decltype(causeOf({})), std::size_t> counts;
    for (const TracedRefusal& refusal : refusals) ++counts[causeOf(refusal)];
    for (const TracedRefusal& refusal : refusals)
      if (const auto cause = counts.extract(causeOf(refusal)))
        once("  " + refusalText(refusal, cause.mapped() - 1));
  }

  void writeColdRegions() {
    const auto cold = std::ranges::count_if(trace_.regions, [](const auto& entry) {
      return entry.second.shapes.empty() && entry.second.outerHash.empty();
    });
    // A warning may give another cause.
    const bool warned = std::ranges::count(trace_.notes, "warning", &TracedNote::level) > 0;
    const bool frozen = std::ranges::count(trace_.processes, "frozen", &TracedProcess::mode) > 0;
    const char* why = warned   ? " ran no variant."
                      : frozen ? " had no stored winner."
                               : " ran too briefly to be tuned.";
    if (cold > 0) line(counted(cold, "region") + why);
  }

  void writeNotes(bool anyTable) {
    if (anyUndecided_)
      line(
          "A ? marks a variant that was still on trial at the end: a swap needs a significant win.",
          Emphasis::Faint);
    if (anyTable) {
      line("Misses are per call: pred is the cache model's figure, meas comes from the source "
           "named.",
           Emphasis::Faint);
      for (const TracedProcess& process : trace_.processes)
        if (!process.counterNote.empty()) once("Counters: " + process.counterNote, Emphasis::Faint);
    }
    for (const NoteGroup& note : groupNotes(trace_.notes))
      if (note.level == "warning" || options_.reasons || trace_.processes.front().mode == "verify")
        once(note.level +
             (note.subjects.empty()
                  ? ""
                  : fmt::format(", for {} loops or kernels", note.subjects.size())) +
             ": " + note.text);
  }

  /// Many processes tend to say the same.
  void once(const std::string& text, Emphasis emphasis = Emphasis::None) {
    if (written_.insert(text).second) line(text, emphasis);
  }

  std::ostream& out_;
  const TracedRun& trace_;
  const TextOptions& options_;
  std::set<std::string> written_;
  bool anyUndecided_ = false;
};

} // namespace

void writeText(std::ostream& out, const TracedRun& trace, const TextOptions& options) {
  TextWriter(out, trace, options).write();
}

} // namespace loopswap::report
