#pragma once

#include "passes/tree/tree.h"
#include "protocol/guard.h"

#include <span>

namespace loopswap {

struct ResolvedAliases {
  /// Arrays that overlap in this call are one array, and `mayAlias` is filled.
  Tree tree;
  /// Holds for the calls whose arrays lie as `tree` assumes.
  protocol::Guard guard;
  /// Set if no variant can run this call.
  std::optional<std::string> refusal;
  /// As in `protocol::ShapeDescription`.
  std::string whyNotCopyable;
};

/// Takes a raised tree and the inputs of one call.
ResolvedAliases resolveAliases(const Tree& tree, std::span<const std::uint64_t> inputs);

} // namespace loopswap
