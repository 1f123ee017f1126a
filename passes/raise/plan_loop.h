#pragma once

#include "passes/raise/draft.h"
#include "passes/raise/forms.h"

namespace loopswap::raising {

/// The symbols in a plan are of values from outside the loop.
struct LoopPlan {
  Counting counting;
  LoopKind kind = LoopKind::While;
  Constraints bounds;
  /// What must hold for there to be any iteration.
  Constraints entry;
  /// The header does nothing but test, so the pass in which the test fails is left out.
  bool testsFirst = false;
};

/// Finds a counter and bounds for a loop, and leaves `forms` counting it that way.
LoopPlan planLoop(const llvm::Loop& loop, const Analyses& analyses, const Recurrences& recurrences,
                  Forms& forms, Names& names);

} // namespace loopswap::raising
