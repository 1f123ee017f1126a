// What `fuse` and `sink` do with the nodes between their two loops, for a planner to foresee it.
#pragma once

#include "passes/tree/tree.h"

namespace loopswap {

/// The names of the arrays and variables that some nodes use.
struct ArrayUses {
  std::set<std::string> all;
  std::set<std::string> written;

  ArrayUses() = default;
  explicit ArrayUses(const NodePtr& node);

  void add(const ArrayUses& other);
  /// Whether either writes an array that the other may use.
  [[nodiscard]] bool conflictsWith(const ArrayUses& other, const Tree& tree) const;
};

/// Makes one of neighbouring guards with the same conditions. `fuse` does so if it has to, since an
/// earlier fusion leaves each body under a guard of its own.
Body withJoinedGuards(const Body& body);

} // namespace loopswap
