#include "tools/report/trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

namespace loopswap::report {
namespace {

void addLevels(const TracedVariant& variant, std::vector<std::string>& levels) {
  for (const Misses* misses : {&variant.predicted, &variant.measured})
    for (const TracedMisses& entry : *misses)
      if (std::ranges::find(levels, entry.level) == levels.end()) levels.push_back(entry.level);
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
  return *this;
}

std::string TracedShape::label() const {
  std::vector<std::string> parts;
  for (const Size& size : sizes)
    if (std::ranges::find(symbolic, size.name) == symbolic.end())
      parts.push_back(fmt::format("{}={}", size.name, size.value));
  for (const std::string& name : symbolic) parts.push_back(name + "=any");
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

Totals TracedRun::totals() const {
  std::set<std::string> timed;
  for (const auto& [regionId, region] : regions)
    if (!region.shapes.empty() && !region.hash.empty()) timed.insert(region.hash);
  Totals sum;
  for (const auto& [regionId, region] : regions)
    for (const auto& [shapeId, shape] : region.shapes) {
      Totals own = shape.totals;
      // The time of an inner region is a part of the outer one's.
      if (timed.contains(region.outerHash)) own.runNs = own.unwatchedNs = 0;
      sum += own;
    }
  return sum;
}

const SampledPlace* TracedRun::placeOf(const TracedRegion& region) const {
  const auto found = places.find({PlaceKind::Region, region.file, region.line});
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

double TracedRun::runNs() const {
  double sum = 0;
  for (const TracedProcess& process : processes) sum += process.runNs;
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
