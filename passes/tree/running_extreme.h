// A statement that keeps the least or greatest of some reals, as `x = min(x, a, b)` does.
//
// It is no reduction. Its result depends on the order of its instances wherever there is a NaN or a
// zero, and each language and spelling has its own rule for those. But it seldom changes its cell,
// so the lanes of a vector can be tried at once, and need to run in order only if one of them
// would.
#pragma once

#include "passes/tree/tree.h"

namespace loopswap {

/// Whether the test is `something | (best != best & key == key)`, as in Fortran's `maxval`.
bool replacesNan(const Expr& test, const Expr& key, const Expr& best);

/// A NaN that arithmetic does not produce, which marks an extreme that has not seen a key yet.
Expr unsetExtreme(Type type);
Expr isUnset(const Expr& extreme);

struct RunningExtreme {
  /// The cell's next value. It cannot trap, and has no effect but those of its `inputs`.
  Expr update;
  /// The largest parts of `update` that do not read the cell: the keys, and conditions on them.
  std::vector<Expr> inputs;
  /// The statement's predicate, unless that reads the cell and so is part of `update`.
  Expr predicate;
  bool keepsLeast = false;
};

/// Without NaNs, the update equals the least or greatest of the cell and of some keys.
std::optional<RunningExtreme> matchRunningExtreme(const Statement& statement);

/// The same for a statement in a vector loop over `lane`, if all lanes have one cell and the
/// statement is no reduction. These lanes run in order: each sees what the one before it has left.
std::optional<RunningExtreme> matchRunningExtreme(const Statement& statement,
                                                  std::string_view lane);

} // namespace loopswap
