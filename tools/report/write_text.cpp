#include "tools/report/write_text.h"

#include "tools/report/note_groups.h"
#include "tools/report/overview_text.h"
#include "tools/report/text_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace loopswap::report {
namespace {

std::string atLine(std::int64_t line) { return line > 0 ? fmt::format("line {}: ", line) : ""; }

/// `others` is how many more schedules were left out for the same reason.
std::string refusalText(const TracedRefusal& refusal, std::size_t others = 0) {
  const std::string schedules =
      refusal.schedule + (others > 0 ? " and " + counted(others, "other schedule") : "");
  return (refusal.unknown ? "gave up on " + schedules + ", which may be legal"
                          : "refused " + schedules) +
         ": " + atLine(refusal.line) + refusal.reason;
}

std::string saving(const TracedRun& trace) {
  const std::optional<double> net = trace.savedNs();
  if (!net) return "Time saved is not known: the original code was not timed.";
  return fmt::format("Time {} against the original code, net of tuning: {}{}.",
                     *net < 0 ? "lost" : "saved", duration(std::abs(*net)),
                     trace.lacksBaseline() ? ", by the model where the original was not timed"
                                           : "");
}

/// It goes below the row of a variant whose misses the hardware counted.
TextRow simulatedRow(const TracedVariant& variant, const std::vector<std::string>& levels) {
  TextRow row{{"", "", "", "", "", ""}, Emphasis::Faint};
  for (const std::string& level : levels)
    row.cells.insert(row.cells.end(), {quantity(missesAt(variant.predicted, level)),
                                       quantity(missesAt(variant.simulated, level))});
  row.cells.insert(row.cells.end(), {"simulated", ""});
  return row;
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
      : out_(out), trace_(trace), options_(options), diagnoser_(trace) {}

  void write() {
    writeVerdict();
    std::vector<ShapeOfRegion> shapes = trace_.shapesByTime();
    writeLoopTable();
    const bool bySaving = options_.order == LoopOrder::ByTimeSaved;
    if (bySaving)
      std::ranges::sort(shapes, {}, [](const ShapeOfRegion& entry) {
        const Totals& totals = entry.shape->totals;
        return std::tuple(-totals.netSavedNs(), -totals.timeNs(), entry.regionId, entry.shapeId);
      });
    const std::size_t shown = std::min(shapes.size(), options_.top);
    for (std::size_t i = 0; i < shown; ++i) writeShape(*shapes[i].region, *shapes[i].shape);
    out_ << '\n';
    if (shown < shapes.size())
      line(fmt::format("Not shown: {} that {} less time; see `loopswap report --top`.",
                       counted(shapes.size() - shown, "shape"), bySaving ? "saved" : "took"));
    if (const std::string cold = coldRegionsText(trace_); !cold.empty()) line(cold);
    writeNotes(shown > 0);
  }

private:
  void line(const std::string& text, Emphasis emphasis = Emphasis::None) {
    out_ << emphasized(printable(text), emphasis, options_.color) << '\n';
  }

  [[nodiscard]] bool isStress() const { return trace_.processes.front().mode == "stress"; }

  void writeVerdict() {
    line(runTimeText(trace_) + ": " + speedUpText(trace_) + ".", Emphasis::Strong);
    if (!isStress()) line(saving(trace_), Emphasis::Strong);
    line(costText(trace_.totals()));
    writeCoverage(out_, trace_);
  }

  void writeLoopTable() {
    const std::vector<SourceLoop> loops = sourceLoops(trace_, options_.order);
    if (loops.empty()) return;
    out_ << '\n';
    writeLoops(out_, trace_, loops, options_.top, options_.color);
    if (loops.size() > options_.top)
      line("  and " + counted(loops.size() - options_.top, "more loop"), Emphasis::Faint);
  }

  void writeShape(const TracedRegion& region, const TracedShape& shape) {
    out_ << '\n';
    line(fmt::format("{}  {}{}  {}", region.kernel, region.location(),
                     region.run ? ", a run of loops" : "", shape.label(Copies::Hidden)),
         Emphasis::Strong);
    const Finding finding = diagnoser_.diagnose(region, shape);
    const char* fate = shape.refusal                      ? "left as it is: "
                       : shape.winner == 0 && !isStress() ? "the original was kept: "
                                                          : "";
    line(fmt::format("  {} in {}; {}{}", counted(shape.totals.calls, "call"),
                     duration(shape.totals.runNs), fate, reasonWithLine(finding)));
    if (shape.totals.isEstimate())
      line(fmt::format("  calls that were not watched took an estimated {} more",
                       duration(shape.totals.unwatchedNs)));
    if (shape.winner == 0) line("  " + finding.advice);
    if (!shape.refusal) writeVariants(shape);
    writeReasons(shape);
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
        row.cells.insert(row.cells.end(), {quantity(predictedAt(variant, level)),
                                           quantity(missesAt(variant.measured, level))});
      row.cells.insert(row.cells.end(),
                       {variant.measured.empty() ? "-" : variant.source, variant.schedule});
      rows.push_back(std::move(row));
      if (!variant.simulated.empty()) rows.push_back(simulatedRow(variant, levels));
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
    for (const NoteGroup& note : groupNotes(trace_.notes)) once(note.line());
  }

  /// Many processes tend to say the same.
  void once(const std::string& text, Emphasis emphasis = Emphasis::None) {
    if (written_.insert(text).second) line(text, emphasis);
  }

  std::ostream& out_;
  const TracedRun& trace_;
  const TextOptions& options_;
  Diagnoser diagnoser_;
  std::set<std::string> written_;
  bool anyUndecided_ = false;
};

} // namespace

void writeText(std::ostream& out, const TracedRun& trace, const TextOptions& options) {
  TextWriter(out, trace, options).write();
}

} // namespace loopswap::report
