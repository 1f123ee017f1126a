#include "tools/report/trace.h"

#include "tools/report/nesting.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

namespace loopswap::report {
namespace {

void addLevels(const TracedVariant& variant, std::vector<std::string>& levels) {
  for (const Misses* misses : {&variant.predicted, &variant.measured})
    for (const TracedMisses& entry : *misses)
      if (std::ranges::find(levels, entry.level) == levels.end()) levels.push_back(entry.level);
}

/// "n" for "n.2". The plugin numbers the inputs that it has from one variable.
std::string withoutNumber(const std::string& name) {
  const std::size_t dot = name.find_last_not_of("0123456789");
  return dot != std::string::npos && name[dot] == '.' ? name.substr(0, dot) : name;
}

} // namespace

Totals& Totals::operator+=(const Totals& other) {
  calls += other.calls;
  runNs += other.runNs;
  savedNs += other.savedNs;
  trialNs += other.trialNs;
  blockedNs += other.blockedNs;
  workerNs += other.workerNs;
  sharedNs += other.sharedNs;
  unwatchedNs += other.unwatchedNs;
  exitWorkerNs += other.exitWorkerNs;
  return *this;
}

std::string TracedShape::label(Copies copies) const {
  std::vector<std::string> parts;
  std::vector<std::pair<std::string, std::string>> values;
  for (const Size& size : sizes)
    if (std::ranges::find(symbolic, size.name) == symbolic.end())
      values.emplace_back(size.name, std::to_string(size.value));
  for (const std::string& name : symbolic) values.emplace_back(name, "any");
  for (const auto& [name, value] : values)
    if (const std::string stem = withoutNumber(name);
        copies == Copies::Shown || stem == name ||
        std::ranges::count(values, std::pair(stem, value)) == 0)
      parts.push_back(fmt::format("{}={}", name, value));
  if (aliases != 0) parts.push_back(fmt::format("({} aliased)", aliases));
  return parts.empty() ? "fixed sizes" : fmt::format("{}", fmt::join(parts, " "));
}

std::optional<double> TracedShape::speedUp(const TracedVariant& variant) const {
  if (variant.speedup) return variant.speedup;
  const double original = variants.at(0).medianNs.value_or(0);
  const double own = variant.medianNs.value_or(0);
  if (original <= 0 || own <= 0) return std::nullopt;
  return original / own;
}

bool TracedShape::lacksBaseline() const {
  return winner != 0 && !speedUp(variants.at(winner)) && !variants.at(0).medianNs &&
         totals.savedNs == 0;
}

std::string locationOf(const std::string& file, std::int64_t line) {
  return line > 0 ? fmt::format("{}:{}", file, line) : file;
}

std::string TracedRegion::location() const {
  if (!run) return locationOf(file, line);
  return locationOf(file, run->first) +
         (run->last > run->first ? fmt::format("-{}", run->last) : "");
}

SampledPlace::Key TracedRegion::placeKey() const {
  return {run ? PlaceKind::Run : PlaceKind::Region, file, run ? run->first : line};
}

Totals TracedRun::totals() const {
  const Nesting nesting(*this);
  Totals sum;
  for (const auto& [regionId, region] : regions)
    for (const auto& [shapeId, shape] : region.shapes) {
      Totals own = nesting.totalsOf(region, shape);
      // The time of an inner region is a part of the outer one's.
      if (nesting.outerOf(region) != nullptr) own.runNs = own.unwatchedNs = 0;
      sum += own;
    }
  return sum;
}

const SampledPlace* TracedRun::placeOf(const TracedRegion& region) const {
  const auto found = places.find(region.placeKey());
  return found != places.end() ? &found->second : nullptr;
}

bool TracedRun::isWellSampled(double ns) const {
  constexpr double fewestSamples = 4;
  return std::ranges::all_of(processes, [&](const TracedProcess& process) {
    return ns >= fewestSamples * process.samplePeriodNs;
  });
}

std::optional<double> TracedRun::predictedSavedNs() const {
  std::optional<double> sum;
  for (const ShapeOfRegion& entry : shapesByTime()) {
    const TracedShape& shape = *entry.shape;
    const double originalNs = shape.variants.at(0).predictedNs;
    if (!shape.lacksBaseline() || originalNs <= 0) continue;
    double plainNs = originalNs * double(shape.totals.calls);
    // A model that is too slow throughout must not turn its own error into a gain.
    if (const double winnerNs = shape.variants.at(shape.winner).predictedNs; winnerNs > 0)
      plainNs = std::min(plainNs, shape.totals.runNs * originalNs / winnerNs);
    sum = sum.value_or(0) + plainNs - shape.totals.runNs;
  }
  return sum;
}

bool TracedRun::lacksBaseline() const {
  return std::ranges::any_of(shapesByTime(), &TracedShape::lacksBaseline, &ShapeOfRegion::shape);
}

std::optional<double> TracedRun::savedNs() const {
  const std::optional<double> predicted = predictedSavedNs();
  if (lacksBaseline() && !predicted) return std::nullopt;
  return totals().netSavedNs() + predicted.value_or(0);
}

std::optional<double> TracedRun::speedUp() const {
  const std::optional<double> saved = savedNs();
  if (!saved || runNs() <= 0 || processes.front().mode == "stress") return std::nullopt;
  return std::max(0.0, 1 + *saved / runNs());
}

double TracedRun::sumOf(double TracedProcess::* time) const {
  double sum = 0;
  for (const TracedProcess& process : processes) sum += process.*time;
  return sum;
}

std::vector<ShapeOfRegion> TracedRun::shapesByTime() const {
  std::vector<ShapeOfRegion> all;
  for (const auto& [regionId, region] : regions)
    for (const auto& [shapeId, shape] : region.shapes)
      all.push_back({&region, &shape, regionId, shapeId});
  std::ranges::sort(all, {}, [](const ShapeOfRegion& entry) {
    return std::tuple(-entry.shape->totals.timeNs(), entry.regionId, entry.shapeId);
  });
  return all;
}

std::optional<double> missesAt(const Misses& misses, const std::string& level) {
  const auto found = std::ranges::find(misses, level, &TracedMisses::level);
  return found == misses.end() ? std::nullopt : std::optional(found->misses);
}

std::vector<std::string> levelsOf(const TracedVariant& variant) {
  std::vector<std::string> levels;
  addLevels(variant, levels);
  return levels;
}

std::vector<std::string> levelsOf(const TracedShape& shape) {
  std::vector<std::string> levels;
  for (const auto& [id, variant] : shape.variants) addLevels(variant, levels);
  return levels;
}

std::optional<double> predictedAt(const TracedVariant& variant, const std::string& level) {
  const bool isForHardware = variant.source == "hardware" && !variant.predictedWarm.empty();
  return missesAt(isForHardware ? variant.predictedWarm : variant.predicted, level);
}

} // namespace loopswap::report
