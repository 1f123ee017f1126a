#pragma once

#include "passes/tree/tree.h"

namespace loopswap {

struct ArrayUse {
  std::string array;
  bool hasRange = false; ///< In the guard.
  bool written = false;
};

/// Why a call would not do the same if the guard's ranges were moved to copies; empty if it would.
/// Takes a tree whose arrays are not merged yet, with `mayAlias` filled, and the application's
/// arrays that it uses.
std::string whyNotCopyable(const Tree& tree, const std::vector<ArrayUse>& uses);

} // namespace loopswap
