#include "passes/analysis/pieces.h"

#include "passes/analysis/integer_sets.h"
#include "passes/tree/running_extreme.h"

#include <algorithm>

namespace loopswap {
namespace {

bool possibleWith(Constraints& constraints, Affine extra) {
  constraints.push_back(std::move(extra));
  const bool possible = hasIntegerPoint(constraints);
  constraints.pop_back();
  return possible;
}

/// Only the extreme itself passes from lane to lane. The keys are all read first.
bool runsLanesInOrder(const Statement& statement, const Cursor& cursor, const Tree& tree) {
  if (cursor.loops.empty() || cursor.loops.back()->kind != LoopKind::Vector ||
      !matchRunningExtreme(statement, cursor.loops.back()->counter))
    return false;
  return std::ranges::all_of(readsOf(statement), [&](const Access* read) {
    return sameAccess(*read, statement.target) ||
           !tree.mayOverlap(read->array, statement.target.array);
  });
}

} // namespace

Pieces::Pieces(const Tree& tree) : references(collectReferences(tree.body, tree.assumptions)) {
  std::map<std::pair<std::size_t, std::vector<Affine>>, std::size_t> numbers;
  for (const Reference& reference : references.all) {
    if (!reference.writes) continue;
    const Statement& statement = *reference.statement;
    const auto entry = numbers.try_emplace({reference.scope, statement.instance}, numbers.size());
    const Scope& scope = references.scopeOf(reference);
    byStatement[statement.id].push_back({&scope, &statement.instance, reference.position,
                                         entry.first->second,
                                         runsLanesInOrder(statement, scope.cursor, tree)});
  }
}

Constraints restated(const Constraints& relation, const StatementDomain& source, const Piece& from,
                     const StatementDomain& sink, const Piece& to) {
  std::map<Symbol, Affine> values;
  for (std::size_t d = 0; d < source.counters.size(); ++d)
    values[Symbol(source.counters[d])] = (*from.instance)[d];
  for (std::size_t d = 0; d < sink.counters.size(); ++d)
    values[Symbol(sink.counters[d]).primed()] = primed((*to.instance)[d], *to.scope);
  Constraints result;
  for (const Affine& constraint : relation) {
    Affine sum(constraint.constant());
    for (const Affine::Term& term : constraint.terms()) {
      const auto value = values.find(term.symbol);
      sum = sum + (value != values.end() ? value->second : Affine::of(term.symbol)) * term.factor;
    }
    result.push_back(std::move(sum));
  }
  return result;
}

Orderings orderingsOf(Constraints pairs, const Scope& from, const Scope& to, bool mayMeet) {
  // Every question is about how far the common loops advance, so the rest is eliminated once.
  std::vector<std::string> advances;
  for (std::size_t level = 0; level < commonLoopCount(from, to); ++level) {
    advances.push_back("#" + std::to_string(level));
    requireEqual(pairs, Affine::of(advances.back()), advanceOf(*from.cursor.loops[level]));
  }
  pairs = reducedTo(pairs, advances);
  Orderings orderings;
  if (provablyEmpty(pairs)) return orderings;
  for (std::size_t level = 0; level < advances.size(); ++level) {
    const Loop& loop = *from.cursor.loops[level];
    const Affine advance = Affine::of(advances[level]);
    const bool backwards = loop.kind != LoopKind::Let && possibleWith(pairs, -advance - 1);
    if (loop.kind == LoopKind::Vector) {
      orderings.sinkInEarlierLane = backwards;
      break;
    }
    orderings.sinkInEarlierIteration |= backwards;
    if (loop.kind == LoopKind::Parallel)
      orderings.acrossThreads |= backwards || possibleWith(pairs, advance - 1);
    requireEqual(pairs, advance, 0);
  }
  orderings.together = mayMeet && hasIntegerPoint(pairs);
  return orderings;
}

} // namespace loopswap
