#include "tools/report/source_loops.h"

#include "tools/report/nesting.h"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <tuple>

namespace loopswap::report {
namespace {

constexpr double leastShareOfPlace = 0.005;
constexpr double leastShareOfSaving = 0.005;

bool hasWinner(const ShapeOfRegion& entry) { return entry.shape->winner != 0; }

void addSampledPlaces(const TracedRun& trace, std::vector<SourceLoop>& loops) {
  for (const auto& [key, place] : trace.places) {
    if (place.untimedNs < leastShareOfPlace * trace.runNs() ||
        !trace.isWellSampled(place.untimedNs))
      continue;
    auto loop = std::ranges::find_if(loops, [&, place = &place](const SourceLoop& each) {
      return !each.shapes.empty() && each.outer == nullptr && trace.placeOf(each.region()) == place;
    });
    if (loop == loops.end()) loop = loops.emplace(loops.end());
    loop->place = &place;
    loop->totals.unwatchedNs += place.untimedNs;
  }
}

/// What the nests saved and cost before their run took over goes to that run's row.
void addSavingsOfNests(const TracedRun& trace, const Nesting& nesting,
                       std::vector<SourceLoop>& loops) {
  for (const auto& [regionId, region] : trace.regions) {
    const TracedRegion* run = nesting.runInPlaceOf(region);
    if (run == nullptr) continue;
    const auto row = std::ranges::find_if(
        loops, [&](const SourceLoop& loop) { return loop.region().placeKey() == run->placeKey(); });
    if (row == loops.end()) continue;
    for (const auto& [shapeId, shape] : region.shapes) {
      Totals part = nesting.totalsOf(region, shape);
      part.calls = 0;
      row->totals += part;
    }
  }
}

} // namespace

double shownSavingNs(double ns, bool hasWinner, double runNs) {
  return std::abs(ns) >= leastShareOfSaving * runNs || (hasWinner && ns > 0) ? ns : 0;
}

std::string SourceLoop::location() const {
  return shapes.empty() ? locationOf(place->file, place->line) : region().location();
}

std::size_t SourceLoop::winnerCount() const { return std::ranges::count_if(shapes, hasWinner); }

std::optional<double> SourceLoop::savedNs() const {
  if (shapes.empty() ||
      std::ranges::any_of(shapes, &TracedShape::lacksBaseline, &ShapeOfRegion::shape))
    return std::nullopt;
  return totals.netSavedNs();
}

std::vector<SourceLoop> sourceLoops(const TracedRun& trace, LoopOrder order) {
  const Nesting nesting(trace);

  // A nest may be written on one line, and its inner loop's time must not be added to its own.
  using Place = std::tuple<SampledPlace::Key, std::string_view, std::int64_t>;
  std::map<Place, std::size_t> indices;
  std::vector<SourceLoop> loops;
  for (const ShapeOfRegion& entry : trace.shapesByTime()) {
    const TracedRegion& region = *entry.region;
    if (nesting.runInPlaceOf(region) != nullptr) continue;
    const TracedRegion* outer = nesting.outerOf(region);
    const Place place{region.placeKey(), region.line > 0 ? std::string_view() : region.kernel,
                      outer != nullptr ? region.depth : -1};
    const auto [index, isNew] = indices.emplace(place, loops.size());
    if (isNew)
      loops.push_back({.outer = outer, .isBesideItsNests = nesting.isBesideItsNests(region)});
    loops[index->second].shapes.push_back(entry);
    loops[index->second].totals += nesting.totalsOf(region, *entry.shape);
  }
  addSavingsOfNests(trace, nesting, loops);
  std::erase_if(loops, [&](const SourceLoop& loop) {
    return loop.isBesideItsNests && loop.totals.timeNs() < leastShareOfPlace * trace.runNs();
  });
  // A run's other shapes could only point to its nests.
  for (SourceLoop& loop : loops)
    if (const auto won = std::ranges::find_if(loop.shapes, hasWinner);
        loop.isRun() && won != loop.shapes.end())
      std::rotate(loop.shapes.begin(), won, std::next(won));
  addSampledPlaces(trace, loops);
  std::ranges::sort(loops, {}, [order](const SourceLoop& loop) {
    const double savedNs = order == LoopOrder::ByTimeSaved ? loop.savedNs().value_or(0) : 0;
    return std::tuple(-savedNs, -loop.totals.timeNs(),
                      loop.shapes.empty() ? 0 : loop.shapes.front().regionId, loop.line());
  });
  return loops;
}

} // namespace loopswap::report
