#pragma once

#include "passes/raise/draft.h"
#include "passes/raise/forms.h"

namespace loopswap::raising {

struct PlannedLoop {
  std::string counter;
  Constraints bounds;
};

/// The symbols in a plan are of values from outside the loop.
struct LoopPlan {
  Counting counting;
  LoopKind kind = LoopKind::While;
  /// The loops that it becomes, outermost first; none if it never runs.
  std::vector<PlannedLoop> levels;
  /// What must hold for there to be any iteration.
  Constraints entry;
  /// The header does nothing but test, so the pass in which the test fails is left out.
  bool testsFirst = false;

  [[nodiscard]] Constraints domain() const {
    Constraints all = entry;
    for (const PlannedLoop& level : levels) llvm::append_range(all, level.bounds);
    return all;
  }
};

/// Finds a counter and bounds for a loop, and leaves `forms` counting it that way.
LoopPlan planLoop(const llvm::Loop& loop, const Analyses& analyses, const Recurrences& recurrences,
                  AffineForms& forms, NameTable& names);

/// Makes a loop whose counter is divided to give subscripts, as `omp collapse` leaves it, a nest.
///   for c in lo .. hi: a[c / 100][c % 100]
///   for i, for j in 0 .. 99 with lo <= 100*i + j <= hi: a[i][j]
void uncollapseLoop(const llvm::Loop& loop, LoopPlan& plan, AffineForms& forms, NameTable& names);

} // namespace loopswap::raising
