// `adapt` mode, the default: the search keeps its trials within the budget, and a run that is too
// brief to finish it hands it over to the next.
#pragma once

#include "runtime/engine/policies/search_policy.h"

namespace loopswap::engine {

class AdaptPolicy final : public SearchPolicy {
public:
  explicit AdaptPolicy(const SessionParts& parts) : SearchPolicy(parts) {}

  void endRun() override;

protected:
  [[nodiscard]] bool affordsRound(VariantId challenger) const override;
  void pruneCandidates() override;
};

} // namespace loopswap::engine
