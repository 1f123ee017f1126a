#include "tools/report/apply_profile.h"

#include "tools/report/nesting.h"

#include <algorithm>
#include <cmath>

namespace loopswap::report {
namespace {

/// The runtime's times leave out dispatch and interruptions. If they fall short by more than this,
/// the rest is the time of calls whose shapes never got hot.
constexpr double leastShareOfColdCalls = 1.0 / 3;

/// The hot shapes of one loop in the source.
struct TimedLoop {
  std::vector<TracedShape*> shapes;
  Totals totals;
  bool isInner = false;
  bool hasWinner = false;
};

std::map<SampledPlace::Key, TimedLoop> timedLoopsOf(TracedRun& trace) {
  const Nesting nesting(trace);
  std::map<SampledPlace::Key, TimedLoop> loops;
  for (auto& [regionId, region] : trace.regions) {
    const TracedRegion* outer = nesting.outerOf(region);
    if (nesting.isBesideItsNests(region) || nesting.runInPlaceOf(region) != nullptr) continue;
    // Samples cannot tell apart the loops of a nest that is written on one line.
    if (outer != nullptr && outer->placeKey() == region.placeKey()) continue;
    for (auto& [shapeId, shape] : region.shapes) {
      TimedLoop& loop = loops[region.placeKey()];
      loop.shapes.push_back(&shape);
      loop.totals += shape.totals;
      loop.isInner |= outer != nullptr;
      loop.hasWinner |= shape.winner != 0;
    }
  }
  return loops;
}

} // namespace

void applyProfile(TracedRun& trace) {
  if (trace.places.empty()) return;
  const std::map<SampledPlace::Key, TimedLoop> loops = timedLoopsOf(trace);
  for (auto& [key, place] : trace.places) {
    const auto found = loops.find(key);
    if (found == loops.end()) {
      place.untimedNs = place.ns;
      continue;
    }
    const TimedLoop& loop = found->second;
    const double restNs = std::max(0.0, place.ns - loop.totals.runNs);
    const double errorNs = std::sqrt(place.ns * trace.processes.front().samplePeriodNs);
    const bool backedOff = loop.totals.unwatchedNs > 0 && !loop.hasWinner;
    const double excessNs = restNs - loop.totals.unwatchedNs;
    if (!backedOff && excessNs > std::max(3 * errorNs, leastShareOfColdCalls * place.ns)) {
      if (!loop.isInner) place.untimedNs = excessNs;
      continue;
    }
    const double weights = backedOff ? loop.totals.unwatchedNs : loop.totals.timeNs();
    if (weights <= 0) continue;
    for (TracedShape* shape : loop.shapes)
      shape->totals.unwatchedNs =
          restNs * (backedOff ? shape->totals.unwatchedNs : shape->totals.timeNs()) / weights;
  }
}

} // namespace loopswap::report
