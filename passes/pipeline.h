#pragma once

#include "passes/analysis/dependences.h"
#include "protocol/guard.h"

#include <span>

namespace loopswap {

/// A raised tree made ready for schedules, for the calls that pass its guard.
struct PreparedTree {
  Tree tree;
  protocol::Guard guard;
  /// If set, no variant may run, and there are no dependences.
  std::optional<std::string> refusal;
  std::string whyNotCopyable;
  std::int64_t stepCount = 0;
  Dependences dependences;
};

PreparedTree prepare(const Tree& raised, std::span<const std::uint64_t> inputs, bool fastMath);

} // namespace loopswap
