#include "passes/plan/search/legality_cache.h"

#include "passes/analysis/check_legality.h"
#include "passes/plan/space/nests.h"
#include "passes/transform/apply_schedule.h"

namespace loopswap {

Legality LegalityCache::check(Schedule commands, const std::string& within) {
  std::erase_if(commands, [](const Command& command) { return !changesOrder(command); });
  if (commands.empty()) return Legality::Legal;
  const Tree part = within.empty() ? tree_ : isolateLoop(tree_, within);
  const std::pair key(printSchedule(commands), part.body == tree_.body ? "" : within);
  if (const auto known = answers_.find(key); known != answers_.end()) return known->second;
  try {
    checkOrder(reorderLoops(part, commands), dependences_);
    return answers_[key] = Legality::Legal;
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::Bug) throw;
    refusals_.note(followedBy(restructuring_, commands), error);
    if (error.kind() == Error::Kind::Timeout) throw;
    return answers_[key] = error.isUnknown() ? Legality::Unknown : Legality::Illegal;
  }
}

} // namespace loopswap
