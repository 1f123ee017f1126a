// What a statement does whether or not its predicate holds.
#pragma once

#include "passes/tree/tree.h"

namespace loopswap {

/// Whether the statement's predicate loads these cells.
bool isReadByPredicate(const Access& cells, const Statement& statement);

/// Whether a read of the statement happens in every instance. That shows that the cells exist, but
/// not that the source program reads them: see `isTestedBySource`.
inline bool isAlwaysRead(const Access& cells, const Statement& statement) {
  return !statement.predicate || isReadByPredicate(cells, statement);
}

/// Whether the source program itself reads these cells in every instance, to decide the predicate.
/// If so, no other thread writes them during the call.
///
/// A load in the tree is no proof of that. Compilers load `a[j]` ahead of the test in
/// `mine && a[j] < x`, where another thread may be writing it, since they then ignore its value.
/// So this is true only if the value reaches the predicate through nothing that could ignore it.
bool isTestedBySource(const Access& cells, const Statement& statement);

/// Whether evaluating it touches no memory and cannot trap, in any lane. Null does neither.
bool readsOnlyRegisters(const Expr& predicate, const Tree& tree);

} // namespace loopswap
