#include "tools/profile/variant_map.h"

#include <algorithm>

namespace loopswap::profile {

VariantMap::VariantMap(const report::TracedRun& trace) {
  for (const auto& [regionId, region] : trace.regions)
    for (const auto& [shapeId, shape] : region.shapes)
      for (const auto& [id, variant] : shape.variants)
        if (variant.code.address != 0) codes_.emplace_back(variant.code, &region);
  std::ranges::sort(codes_, {}, [](const auto& entry) { return entry.first.at; });
}

// The memory of a variant that has lost is used again. A stored winner may run before its record is
// written.
const report::TracedRegion* VariantMap::regionAt(std::uint64_t address, double at) const {
  const report::TracedRegion* found = nullptr;
  for (const auto& [code, region] : codes_)
    if (address - code.address < code.bytes && (found == nullptr || code.at <= at)) found = region;
  return found;
}

} // namespace loopswap::profile
