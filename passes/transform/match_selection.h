// Recognizes a loop that keeps the best of its keys, and whatever goes with it.
#pragma once

#include "passes/tree/walk.h"

namespace loopswap {

/// In each iteration `if (gate && key beats best) { best = key; payload = ...; }`, where the gate,
/// the key and the payloads' values do not depend on what was selected so far.
struct Selection {
  Access best;
  std::vector<Access> payloads;
  /// The comparison of the key with `best`, whose operand number `keySide` is the key.
  Expr comparison;
  std::size_t keySide = 0;
  /// Any key but a NaN also beats a `best` that is a NaN, as in Fortran's `maxloc`.
  bool replacesNan = false;
  /// True, before statement number `firstUpdate` runs, in the iterations that select. If it
  /// is a `bothOf`, its second operand may be evaluated only where the first holds.
  Expr selects;
  std::size_t firstUpdate = 0;
};

/// For a loop of nothing but statements.
std::optional<Selection> matchSelection(const Loop& loop, const Tree& tree);

/// Where `y[i]` is compared with `y[where]`, the latter becomes a variable, whose first value is
/// given to it by the statement returned. Null if the loop is not of that kind.
NodePtr nameBestElement(Loop& loop, const Cursor& outside, Tree& tree, const std::string& name);

} // namespace loopswap
