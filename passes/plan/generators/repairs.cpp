#include "passes/plan/generators/repairs.h"

#include "passes/tree/lanes.h"

#include <algorithm>

namespace loopswap {
namespace {

/// Where a cell that the innermost loop keeps reading is also the one it writes.
std::optional<Affine> crossingOf(const Nest& nest, const std::string& counter) {
  for (const NestAccess& write : nest.accesses)
    for (const NestAccess& read : nest.accesses) {
      if (!write.written || read.access.array != write.access.array ||
          usesVariable(read.access, counter))
        continue;
      for (std::size_t d = 0; d < write.access.subscripts.size(); ++d)
        if (write.access.subscripts[d].factorOf(counter) == 1)
          return read.access.subscripts[d] - write.access.subscripts[d].without(counter);
    }
  return std::nullopt;
}

} // namespace

std::vector<NestConfig> repairsOf(const NestConfig& config, const Nest& nest) {
  std::vector<NestConfig> repairs;
  const auto enabledBy = [&](Command enabler) {
    repairs.emplace_back(config).enablers = {std::move(enabler)};
  };
  const std::string& innermost = nest.loops.back().counter;
  if (config.orderIn(nest).back() != innermost) return repairs;
  const bool outerLanes = !config.vectorLoop.empty() && config.vectorLoop != innermost;
  if (nest.hasNeighbours && (config.jam > 1 || outerLanes))
    repairs.emplace_back(config).ownLoopsOnly = true;
  if (outerLanes && nest.innermostHasElders) enabledBy(command::Lift{innermost});
  if (config.vectorLoop == innermost)
    if (const std::optional<Affine> crossing = crossingOf(nest, innermost))
      enabledBy(command::Split{innermost, *crossing + 1});
  const std::string& inStep = outerLanes ? config.vectorLoop : config.jamLoop;
  const bool fillsRows = std::ranges::any_of(nest.accesses, [&](const NestAccess& use) {
    return use.written && use.inMemory && usesVariable(use.access, innermost);
  });
  if (!inStep.empty() && config.vectorLoop != innermost && fillsRows)
    for (const std::int64_t factor : {1, 2})
      enabledBy(command::Skew{innermost, Affine::of(inStep, factor)});
  return repairs;
}

} // namespace loopswap
