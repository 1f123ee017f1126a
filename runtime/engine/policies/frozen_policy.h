// `frozen` mode: the shape keeps the winner that it was restored with. No round ever runs and no
// call is cut into pieces, so timings repeat. A stored schedule that has no object is compiled
// under a FixedSchedulePolicy instead.
#pragma once

#include "runtime/engine/policies/search_policy.h"

namespace loopswap::engine {

class FrozenPolicy final : public SearchPolicy {
public:
  explicit FrozenPolicy(const SessionParts& parts) : SearchPolicy(parts) {}

protected:
  [[nodiscard]] bool compares() const override { return false; }
};

} // namespace loopswap::engine
