#include "passes/plan/legality_cache.h"

#include "passes/analysis/check_legality.h"
#include "passes/plan/nests.h"
#include "passes/transform/apply_schedule.h"
#include "passes/tree/error.h"

namespace loopswap {

bool LegalityCache::allows(Schedule schedule, const std::string& within) {
  std::erase_if(schedule, [](const Command& command) { return !changesOrder(command); });
  if (schedule.empty()) return true;
  const Tree part = within.empty() ? tree_ : isolateLoop(tree_, within);
  auto [entry, added] =
      answers_.try_emplace({printSchedule(schedule), part.body == tree_.body ? "" : within}, false);
  if (added)
    refusalOf([&, &legal = entry->second] {
      legal = findBrokenDependence(reorderLoops(part, schedule), dependences_) == nullptr;
    });
  return entry->second;
}

} // namespace loopswap
