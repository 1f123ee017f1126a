#include "tools/report/compare_runs.h"

#include "tools/report/csv.h"
#include "tools/report/report_json.h"
#include "tools/report/text_table.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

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

std::optional<double> medianOf(const TracedVariant* variant) {
  return variant != nullptr ? variant->medianNs : std::nullopt;
}

std::string scheduleOf(const TracedVariant* variant) {
  return variant != nullptr ? variant->schedule : "";
}

std::vector<Pair> inSourceOrder(const TracedRun& trace, const TracedVariant* Pair::* side) {
  std::vector<Pair> entries;
  for (const auto& [regionId, region] : trace.regions)
    for (const auto& [shapeId, shape] : region.shapes)
      entries.emplace_back(Pair{&region, shape.label()}).*side = &shape.variants.at(shape.winner);
  std::ranges::sort(entries, {}, [](const Pair& pair) {
    return std::tie(pair.region->kernel, pair.region->line, pair.label);
  });
  return entries;
}

std::vector<Pair> pairUp(const TracedRun& before, const TracedRun& after) {
  std::vector<Pair> pairs = inSourceOrder(after, &Pair::after);
  std::vector<Pair> old = inSourceOrder(before, &Pair::before);
  // First by the same code, then by the same line, then in their order within the kernel.
  for (int pass = 0; pass < 3; ++pass)
    for (Pair& pair : pairs) {
      const auto matches = [&](const Pair& other) {
        const TracedRegion &a = *pair.region, &b = *other.region;
        return a.kernel == b.kernel && pair.label == other.label &&
               (pass == 0 ? a.hash == b.hash : pass == 2 || a.line == b.line);
      };
      const auto match = pair.before != nullptr ? old.end() : std::ranges::find_if(old, matches);
      if (match == old.end()) continue;
      pair.before = match->before;
      old.erase(match);
    }
  pairs.insert(pairs.end(), old.begin(), old.end());
  return pairs;
}

} // namespace

void compareAsText(std::ostream& out, const TracedRun& before, const TracedRun& after, bool color) {
  out << fmt::format("Run time: {} before, {} after. In tuned loops: {} before, {} after.\n\n",
                     duration(before.runNs()), duration(after.runNs()),
                     duration(before.totals().runNs), duration(after.totals().runNs));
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
  out << jsonText({{"format", 1},
                   {"before_ns", before.runNs()},
                   {"after_ns", after.runNs()},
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
