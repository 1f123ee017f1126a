#include "passes/analysis/check_legality.h"

#include "passes/analysis/integer_sets.h"
#include "passes/analysis/references.h"
#include "passes/tree/error.h"

#include <fmt/format.h>

namespace loopswap {
namespace {

/// Where the pieces of each statement are.
struct Pieces {
  explicit Pieces(const Tree& tree) : references(collectReferences(tree.body, tree.assumptions)) {
    std::map<std::pair<std::size_t, std::vector<Affine>>, std::size_t> numbers;
    for (const Reference& reference : references.all) {
      if (!reference.writes) continue;
      const Statement& statement = *reference.statement;
      const auto entry = numbers.try_emplace({reference.scope, statement.instance}, numbers.size());
      byStatement[statement.id].push_back({&references.scopeOf(reference), &statement.instance,
                                           reference.position, entry.first->second});
    }
  }

  struct Piece {
    const Scope* scope = nullptr;
    const std::vector<Affine>* instance = nullptr;
    std::size_t position = 0;
    /// Equal for neighbours with the same instances, which get the same answers.
    std::size_t placement = 0;
  };

  References references;
  std::map<int, std::vector<Piece>> byStatement;
};
using Piece = Pieces::Piece;

/// How the two ends of a relation can lie in the new order.
struct Orderings {
  bool acrossThreads = false;
  bool sinkInEarlierIteration = false;
  /// In one iteration of all common loops, a Vector loop aside.
  bool together = false;
  bool sinkInEarlierLane = false;
};

/// Restates a relation between raised instances in the counters around two pieces.
Constraints restated(const Constraints& relation, const StatementDomain& source, const Piece& from,
                     const StatementDomain& sink, const Piece& to) {
  std::map<std::string, Affine, std::less<>> values;
  for (std::size_t d = 0; d < source.counters.size(); ++d)
    values[source.counters[d]] = (*from.instance)[d];
  for (std::size_t d = 0; d < sink.counters.size(); ++d)
    values[sink.counters[d] + '\''] = primed((*to.instance)[d], *to.scope);
  Constraints result;
  for (const Affine& constraint : relation) {
    Affine sum(constraint.constant());
    for (const Affine::Term& term : constraint.terms()) {
      const auto value = values.find(term.variable);
      sum = sum + (value != values.end() ? value->second : Affine::of(term.variable)) * term.factor;
    }
    result.push_back(std::move(sum));
  }
  return result;
}

bool possibleWith(Constraints& constraints, Affine extra) {
  constraints.push_back(std::move(extra));
  const bool possible = hasIntegerPoint(constraints);
  constraints.pop_back();
  return possible;
}

Orderings orderingsOf(Constraints pairs, const Scope& from, const Scope& to) {
  Orderings orderings;
  for (std::size_t level = 0; level < commonLoopCount(from, to); ++level) {
    if (level == 0 && !hasIntegerPoint(pairs)) return orderings;
    const Loop& loop = *from.cursor.loops[level];
    const Affine advance = advanceOf(loop);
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
  orderings.together = hasIntegerPoint(pairs);
  return orderings;
}

bool breaks(const Dependence& dependence, const Orderings& orderings, const Piece& from,
            const Piece& to) {
  if (orderings.acrossThreads) return true;
  if (dependence.commutes) return false;
  if (orderings.sinkInEarlierIteration) return true;
  if (from.position != to.position) return orderings.together && from.position > to.position;
  // Lanes of one statement: all read, then all write in order.
  if (!dependence.sourceWrites) return false;
  return dependence.sinkWrites ? orderings.sinkInEarlierLane : orderings.together;
}

const Dependence* findBroken(const Pieces& pieces, const Dependences& dependences) {
  std::map<std::tuple<std::size_t, std::size_t, std::size_t>, Orderings> known;
  for (const Dependence& dependence : dependences.all) {
    const auto sources = pieces.byStatement.find(dependence.source);
    const auto sinks = pieces.byStatement.find(dependence.sink);
    if (sources == pieces.byStatement.end() || sinks == pieces.byStatement.end()) continue;
    for (const Piece& from : sources->second)
      for (const Piece& to : sinks->second) {
        if (from.position < to.position && commonLoopCount(*from.scope, *to.scope) == 0) continue;
        auto [entry, added] =
            known.try_emplace({dependence.relation, from.placement, to.placement});
        if (added) {
          const Constraints relation = restated(dependences.relations[dependence.relation],
                                                dependences.statements.at(dependence.source), from,
                                                dependences.statements.at(dependence.sink), to);
          entry->second = orderingsOf(joined(relation, iterationPairs(*from.scope, *to.scope)),
                                      *from.scope, *to.scope);
        }
        if (breaks(dependence, entry->second, from, to)) return &dependence;
      }
  }
  return nullptr;
}

bool shareAnInstance(const Piece& a, const Piece& b) {
  Constraints pairs = iterationPairs(*a.scope, *b.scope);
  for (std::size_t d = 0; d < a.instance->size(); ++d)
    requireEqual(pairs, (*a.instance)[d], primed((*b.instance)[d], *b.scope));
  if (a.position != b.position) return hasIntegerPoint(pairs);
  const Orderings orderings = orderingsOf(pairs, *a.scope, *b.scope);
  return orderings.sinkInEarlierIteration || orderings.sinkInEarlierLane;
}

bool runsEachInstanceOnce(const StatementDomain& statement, const std::vector<Piece>& pieces) {
  MappedSet whole{statement.counters, statement.domain, {}};
  for (const std::string& counter : statement.counters) whole.image.push_back(Affine::of(counter));
  std::vector<MappedSet> parts;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    for (std::size_t j = i; j < pieces.size(); ++j)
      if (shareAnInstance(pieces[i], pieces[j])) return false;
    const Scope& scope = *pieces[i].scope;
    parts.push_back({countersOf(scope), scope.cursor.domain, *pieces[i].instance});
  }
  return haveSameImage(whole, parts);
}

} // namespace

const Dependence* findBrokenDependence(const Tree& candidate, const Dependences& dependences) {
  return findBroken(Pieces(candidate), dependences);
}

void checkLegality(const Tree& candidate, const Dependences& dependences) {
  Pieces pieces(candidate);
  if (const Dependence* broken = findBroken(pieces, dependences))
    throw Error(Error::Kind::Refused, "it breaks the " + dependences.describe(*broken),
                dependences.statements.at(broken->sink).line);
  std::set<std::pair<Constraints, std::vector<std::size_t>>> checked;
  for (const auto& [id, statement] : dependences.statements) {
    const std::vector<Piece>& own = pieces.byStatement[id];
    std::vector<std::size_t> placements;
    placements.reserve(own.size());
    for (const Piece& piece : own) placements.push_back(piece.placement);
    if (checked.emplace(statement.domain, placements).second &&
        !runsEachInstanceOnce(statement, own))
      throw Error(Error::Kind::Bug,
                  fmt::format("statement {} would not run once for each of its instances", id),
                  statement.line);
  }
}

} // namespace loopswap
