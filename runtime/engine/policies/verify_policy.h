// `verify` mode: the search, with a shadow run of each variant before it is admitted. The user has
// asked for the checking, so rounds are not held to the budget.
#pragma once

#include "runtime/engine/policies/search_policy.h"

namespace loopswap::engine {

class VerifyPolicy final : public SearchPolicy {
public:
  /// The verifier stays enabled if a pin replaces this policy, so pinned schedules are verified
  /// too.
  explicit VerifyPolicy(const SessionParts& parts) : SearchPolicy(parts) {
    parts.verifier.enable();
  }
};

} // namespace loopswap::engine
