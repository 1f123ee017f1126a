#include "tools/report/source_loops.h"

#include <algorithm>
#include <string_view>
#include <tuple>

namespace loopswap::report {
namespace {

constexpr double leastShareOfPlace = 0.005;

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

} // namespace

std::optional<double> SourceLoop::savedNs() const {
  if (shapes.empty() ||
      std::ranges::any_of(shapes, &TracedShape::lacksBaseline, &ShapeOfRegion::shape))
    return std::nullopt;
  return totals.netSavedNs();
}

std::vector<SourceLoop> sourceLoops(const TracedRun& trace, LoopOrder order) {
  std::map<std::string_view, const TracedRegion*> timed;
  for (const auto& [id, region] : trace.regions)
    if (!region.shapes.empty() && !region.hash.empty()) timed.emplace(region.hash, &region);

  // A nest may be written on one line, and its inner loop's time must not be added to its own.
  using Place = std::tuple<std::string_view, std::int64_t, std::string_view, std::int64_t>;
  std::map<Place, std::size_t> indices;
  std::vector<SourceLoop> loops;
  for (const ShapeOfRegion& entry : trace.shapesByTime()) {
    const TracedRegion& region = *entry.region;
    const auto found = timed.find(region.outerHash);
    const TracedRegion* outer = found != timed.end() ? found->second : nullptr;
    const Place place{region.file, region.line,
                      region.line > 0 ? std::string_view() : region.kernel,
                      outer != nullptr ? region.depth : -1};
    const auto [index, isNew] = indices.emplace(place, loops.size());
    if (isNew) loops.push_back({.outer = outer});
    loops[index->second].shapes.push_back(entry);
    loops[index->second].totals += entry.shape->totals;
  }
  addSampledPlaces(trace, loops);
  std::ranges::sort(loops, {}, [order](const SourceLoop& loop) {
    const double savedNs = order == LoopOrder::ByTimeSaved ? loop.savedNs().value_or(0) : 0;
    return std::tuple(-savedNs, -loop.totals.timeNs(),
                      loop.shapes.empty() ? 0 : loop.shapes.front().regionId, loop.line());
  });
  return loops;
}

} // namespace loopswap::report
