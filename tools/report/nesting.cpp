#include "tools/report/nesting.h"

namespace loopswap::report {
namespace {

/// In a run that takes the place of its nests.
constexpr double leastShareOfWinners = 2.0 / 3;

double shareOfVariants(const TracedShape& shape) {
  const double originalNs = shape.variants.at(0).medianNs.value_or(1);
  double allNs = 0, variantsNs = 0;
  for (const auto& [id, variant] : shape.variants) {
    const double ns = double(variant.calls) * variant.medianNs.value_or(originalNs);
    allNs += ns;
    variantsNs += id != 0 ? ns : 0;
  }
  return allNs > 0 ? variantsNs / allNs : 0;
}

} // namespace

Nesting::Nesting(const TracedRun& trace) {
  std::map<std::string_view, double> allNs, winnersNs;
  for (const auto& [id, region] : trace.regions) {
    if (region.hash.empty()) continue;
    if (const TracedRegion*& known = byHash_[region.hash]; !known || known->shapes.empty())
      known = &region;
    for (const auto& [shapeId, shape] : region.shapes) {
      allNs[region.hash] += shape.totals.timeNs();
      if (shape.winner != 0) winnersNs[region.hash] += shape.totals.timeNs();
    }
  }
  for (const auto& [id, region] : trace.regions)
    if (const TracedRegion* run = region.shapes.empty() ? nullptr : runInPlaceOf(region);
        run != nullptr && winnersNs[run->hash] < leastShareOfWinners * allNs[run->hash])
      besideTheirNests_.insert(run->hash);
}

const TracedRegion* Nesting::outerOf(const TracedRegion& region) const {
  const auto outer = byHash_.find(region.outerHash);
  if (outer == byHash_.end() || outer->second->shapes.empty() || isBesideItsNests(*outer->second))
    return nullptr;
  return outer->second;
}

std::vector<const TracedRegion*> Nesting::chainOf(const TracedRegion& region) const {
  std::vector chain{&region};
  auto outer = byHash_.find(region.outerHash);
  for (int depth = 0; depth < deepestNest && outer != byHash_.end(); ++depth) {
    if (!outer->second->shapes.empty()) chain.push_back(outer->second);
    outer = byHash_.find(outer->second->outerHash);
  }
  return chain;
}

bool Nesting::isBesideItsNests(const TracedRegion& region) const {
  return besideTheirNests_.contains(region.hash);
}

const TracedRegion* Nesting::runInPlaceOf(const TracedRegion& region) const {
  const TracedRegion* outermost = chainOf(region).back();
  return !region.run && outermost->run && !isBesideItsNests(*outermost) ? outermost : nullptr;
}

Totals Nesting::totalsOf(const TracedRegion& region, const TracedShape& shape) const {
  Totals totals = shape.totals;
  if (runInPlaceOf(region) != nullptr) {
    totals.runNs = totals.unwatchedNs = 0;
  } else if (isBesideItsNests(region)) {
    totals.runNs *= shareOfVariants(shape);
    if (shape.winner == 0) totals.unwatchedNs = 0;
  }
  return totals;
}

} // namespace loopswap::report
