#include "tools/report/compare_runs.h"

#include "tools/report/csv.h"
#include "tools/report/overview_text.h"
#include "tools/report/report_json.h"
#include "tools/report/text_table.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

namespace loopswap::report {
namespace {

/// Either side may be missing.
struct Pair {
  const TracedRegion* region = nullptr;
  std::string label;
  const TracedVariant* before = nullptr;
  const TracedVariant* after = nullptr;

  [[nodiscard]] std::optional<double> speedUp() const {
    if (before == nullptr || after == nullptr || !before->medianNs || !(after->medianNs > 0.0))
      return std::nullopt;
    return *before->medianNs / *after->medianNs;
  }

  [[nodiscard]] const char* change() const {
    if (before == nullptr) return "new";
    if (after == nullptr) return "gone";
    if (!before->lowNs || !before->highNs || !after->lowNs || !after->highNs) return "unknown";
    if (after->highNs < before->lowNs) return "faster";
    return after->lowNs > before->highNs ? "slower" : "within noise";
  }
};

struct LoopPair {
  const TracedRegion* region = nullptr;
  /// Keeps an inner loop from matching an outer one.
  std::string label;
  std::optional<SourceLoop> before;
  std::optional<SourceLoop> after;

  [[nodiscard]] std::optional<double> speedUp() const {
    if (!before || !after || after->totals.timeNs() <= 0) return std::nullopt;
    return before->totals.timeNs() / after->totals.timeNs();
  }

  [[nodiscard]] double changeNs() const {
    return (after ? after->totals.timeNs() : 0) - (before ? before->totals.timeNs() : 0);
  }
};

std::optional<double> medianOf(const TracedVariant* variant) {
  return variant != nullptr ? variant->medianNs : std::nullopt;
}

std::string scheduleOf(const TracedVariant* variant) {
  return variant != nullptr ? variant->schedule : "";
}

std::vector<Pair> shapesOf(const TracedRun& trace, const TracedVariant* Pair::* side) {
  std::vector<Pair> entries;
  for (const auto& [regionId, region] : trace.regions)
    for (const auto& [shapeId, shape] : region.shapes)
      entries.emplace_back(Pair{&region, shape.label()}).*side = &shape.variants.at(shape.winner);
  return entries;
}

std::vector<LoopPair> loopsOf(const TracedRun& trace, std::optional<SourceLoop> LoopPair::* side) {
  std::vector<LoopPair> entries;
  for (const SourceLoop& loop : sourceLoops(trace))
    if (!loop.shapes.empty())
      entries.emplace_back(LoopPair{&loop.region(), loop.outer ? "inner" : ""}).*side = loop;
  return entries;
}

/// `pairs` have only their later side, and `old` only their earlier one.
template <typename Entry>
std::vector<Entry> match(std::vector<Entry> pairs, std::vector<Entry> old) {
  for (std::vector<Entry>* entries : {&pairs, &old})
    std::ranges::sort(*entries, {}, [](const Entry& pair) {
      return std::tie(pair.region->kernel, pair.region->line, pair.label);
    });
  // First by the same code, then by the same line, then in their order within the kernel.
  for (int pass = 0; pass < 3; ++pass)
    for (Entry& pair : pairs) {
      const auto matches = [&](const Entry& other) {
        const TracedRegion &a = *pair.region, &b = *other.region;
        return a.kernel == b.kernel && pair.label == other.label &&
               a.run.has_value() == b.run.has_value() &&
               (pass == 0 ? a.hash == b.hash : pass == 2 || a.line == b.line);
      };
      const auto found = pair.before ? old.end() : std::ranges::find_if(old, matches);
      if (found == old.end()) continue;
      pair.before = found->before;
      old.erase(found);
    }
  pairs.insert(pairs.end(), old.begin(), old.end());
  return pairs;
}

std::vector<Pair> pairUp(const TracedRun& before, const TracedRun& after) {
  return match(shapesOf(after, &Pair::after), shapesOf(before, &Pair::before));
}

/// The largest change comes first.
std::vector<LoopPair> pairUpLoops(const TracedRun& before, const TracedRun& after) {
  std::vector pairs = match(loopsOf(after, &LoopPair::after), loopsOf(before, &LoopPair::before));
  std::ranges::sort(pairs, {}, [](const LoopPair& pair) {
    return std::tuple(-std::abs(pair.changeNs()), std::string_view(pair.region->kernel),
                      pair.region->line);
  });
  return pairs;
}

void writeLoopChanges(std::ostream& out, const std::vector<LoopPair>& pairs, bool color) {
  const auto timeOf = [](const std::optional<SourceLoop>& loop) {
    return loop ? timeText(loop->totals) : "-";
  };
  std::vector<TextRow> rows{{{"before", "after", "change", "speed", "loop"}, Emphasis::Faint}};
  for (const LoopPair& pair : pairs)
    if (const std::optional<SourceLoop>& either = pair.after ? pair.after : pair.before)
      rows.push_back({{timeOf(pair.before), timeOf(pair.after),
                       (pair.changeNs() > 0 ? "+" : "") + duration(pair.changeNs()),
                       ratio(pair.speedUp()), nameOf(*either)}});
  writeTable(out, rows, ">>>><", color);
  out << "\nTimes are those of all calls of a loop, and ~ marks an estimate.\n\n";
}

} // namespace

void compareAsText(std::ostream& out, const TracedRun& before, const TracedRun& after, bool color) {
  out << fmt::format("Run time: {} before, {} after. In tuned loops: {} before, {} after.\n\n",
                     duration(before.runNs()), duration(after.runNs()),
                     duration(before.totals().runNs), duration(after.totals().runNs));
  writeLoopChanges(out, pairUpLoops(before, after), color);
  std::vector<TextRow> rows{
      {{"kernel", "where", "shape", "before", "after", "speed", "change", "winner"},
       Emphasis::Faint}};
  for (const Pair& pair : pairUp(before, after)) {
    const std::string old = scheduleOf(pair.before), now = scheduleOf(pair.after);
    const bool changed = pair.before != nullptr && pair.after != nullptr && old != now;
    rows.push_back(
        {{pair.region->kernel, pair.region->location(), pair.label, duration(medianOf(pair.before)),
          duration(medianOf(pair.after)), ratio(pair.speedUp()), pair.change(),
          changed ? fmt::format("{}, was {}", now, old) : std::max(now, old)}});
  }
  writeTable(out, rows, "<<<>>><<", color);
  out << "\nTimes are the winner's median per call. A change counts if the 95% intervals are "
         "apart.\n";
}

void compareAsJson(std::ostream& out, const TracedRun& before, const TracedRun& after) {
  using Json = nlohmann::json;
  const auto side = [](const TracedVariant* variant) -> Json {
    if (variant == nullptr) return nullptr;
    return {{"schedule", variant->schedule},
            {"median_ns", variant->medianNs ? Json(*variant->medianNs) : Json()}};
  };
  Json shapes = Json::array();
  for (const Pair& pair : pairUp(before, after))
    shapes.push_back({{"kernel", pair.region->kernel},
                      {"file", pair.region->file},
                      {"line", pair.region->line},
                      {"shape", pair.label},
                      {"before", side(pair.before)},
                      {"after", side(pair.after)},
                      {"speed_up", pair.speedUp() ? Json(*pair.speedUp()) : Json()},
                      {"change", pair.change()}});
  const auto times = [](const std::optional<SourceLoop>& loop) -> Json {
    if (!loop) return nullptr;
    return {{"run_ns", loop->totals.runNs}, {"estimated_unwatched_ns", loop->totals.unwatchedNs}};
  };
  Json loops = Json::array();
  for (const LoopPair& pair : pairUpLoops(before, after)) {
    const std::optional<double> speedUp = pair.speedUp();
    loops.push_back({{"kernel", pair.region->kernel},
                     {"file", pair.region->file},
                     {"line", pair.region->line},
                     {"before", times(pair.before)},
                     {"after", times(pair.after)},
                     {"speed_up", speedUp ? Json(*speedUp) : Json()}});
  }
  out << jsonText({{"format", 1},
                   {"before_ns", before.runNs()},
                   {"after_ns", after.runNs()},
                   {"loops", loops},
                   {"shapes", shapes}})
      << '\n';
}

void compareAsCsv(std::ostream& out, const TracedRun& before, const TracedRun& after) {
  CsvWriter csv(out);
  for (const char* heading : {"kernel", "file", "line", "shape", "before_ns", "after_ns",
                              "speed_up", "change", "before_schedule", "after_schedule"})
    csv.text(heading);
  csv.endRow();
  for (const Pair& pair : pairUp(before, after)) {
    csv.text(pair.region->kernel).text(pair.region->file).number(pair.region->line);
    csv.text(pair.label).number(medianOf(pair.before)).number(medianOf(pair.after));
    csv.number(pair.speedUp()).text(pair.change());
    csv.text(scheduleOf(pair.before)).text(scheduleOf(pair.after)).endRow();
  }
}

} // namespace loopswap::report
