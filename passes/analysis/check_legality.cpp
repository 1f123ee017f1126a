#include "passes/analysis/check_legality.h"

#include "passes/analysis/check_instances.h"
#include "passes/analysis/inequalities.h"
#include "passes/tree/error.h"

#include <algorithm>

namespace loopswap {
namespace {

bool breaks(const Dependence& dependence, const Orderings& orderings, const Piece& from,
            const Piece& to) {
  if (orderings.acrossThreads) return true;
  if (dependence.commutes) return false;
  if (orderings.sinkInEarlierIteration) return true;
  if (from.position != to.position) return orderings.together && from.position > to.position;
  // Lanes of one statement: all read, then all write in order.
  if (!dependence.sourceWrites) return false;
  return dependence.sinkWrites || from.runsLanesInOrder ? orderings.sinkInEarlierLane
                                                        : orderings.together;
}

/// Whether the loop that carries the dependence, and those around it, still run both ends as they
/// did.
bool carrierIsUntouched(const Dependence& dependence, const StatementDomain& source,
                        const Piece& from, const Piece& to) {
  const std::size_t common = std::min(commonLoopCount(*from.scope, *to.scope),
                                      std::min(from.instance->size(), to.instance->size()));
  for (std::size_t level = 0; level < common; ++level) {
    const Loop& loop = *from.scope->cursor.loops[level];
    const Affine counter = Affine::of(loop.counter);
    if (loop.kind != LoopKind::Sequential || (*from.instance)[level] != counter ||
        (*to.instance)[level] != counter)
      return false;
    if (source.counters[level] == dependence.carrier) return true;
  }
  return false;
}

/// Constraints without those that use any of the variables: all their solutions, and more.
Constraints ignoring(Constraints constraints, const std::set<std::string>& variables) {
  std::erase_if(constraints, [&](const Affine& constraint) {
    return std::ranges::any_of(constraint.terms(), [&](const Affine::Term& term) {
      return variables.contains(term.variable());
    });
  });
  return constraints;
}

/// A piece as its outer loops see it. The main part and the edges of an inner loop look alike, so
/// one answer serves them all.
struct Outline {
  /// The raised counters that do not move with the outer loops, plain and primed.
  std::set<std::string> ignored;
  std::set<std::string> ignoredPrimed;
  std::vector<std::pair<std::string, Affine>> kept;
  Constraints domain;
  auto operator<=>(const Outline&) const = default;
};

Outline outlineOf(const Piece& piece, const StatementDomain& statement, std::size_t depth) {
  const std::vector<const Loop*>& loops = piece.scope->cursor.loops;
  const auto inside = loops.begin() + static_cast<std::ptrdiff_t>(depth);
  std::set<std::string> unused;
  for (auto loop = inside; loop != loops.end(); ++loop) unused.insert((*loop)->counter);
  Outline outline;
  for (std::size_t d = 0; d < statement.counters.size(); ++d) {
    const Affine& value = (*piece.instance)[d];
    if (std::none_of(loops.begin(), inside,
                     [&](const Loop* l) { return value.uses(l->counter); })) {
      outline.ignored.insert(statement.counters[d]);
      outline.ignoredPrimed.insert(statement.counters[d] + '\'');
      continue;
    }
    outline.kept.emplace_back(statement.counters[d], value);
    for (const Affine::Term& term : value.terms()) unused.erase(term.variable());
  }
  outline.domain = ignoring(piece.scope->cursor.domain, unused);
  return outline;
}

class OrderChecker {
public:
  OrderChecker(const Pieces& pieces, const Dependences& dependences)
      : pieces_(pieces), dependences_(dependences) {}

  const Dependence* firstBroken() && {
    for (const Dependence& dependence : dependences_.all) {
      const auto sources = pieces_.byStatement.find(dependence.source);
      const auto sinks = pieces_.byStatement.find(dependence.sink);
      if (sources == pieces_.byStatement.end() || sinks == pieces_.byStatement.end()) continue;
      source_ = &dependences_.statements.at(dependence.source);
      sink_ = &dependences_.statements.at(dependence.sink);
      for (const Piece& from : sources->second)
        for (const Piece& to : sinks->second)
          if (isBroken(dependence, from, to)) return &dependence;
    }
    return nullptr;
  }

private:
  bool isBroken(const Dependence& dependence, const Piece& from, const Piece& to) {
    const bool mayMeet = from.position >= to.position;
    const std::size_t depth = commonLoopCount(*from.scope, *to.scope);
    if ((!mayMeet && depth == 0) || carrierIsUntouched(dependence, *source_, from, to))
      return false;
    if (depth > 0 && from.scope != to.scope &&
        !breaks(dependence, orderingsOfOutlines(dependence.relation, from, to, depth), from, to))
      return false;
    auto [entry, added] =
        exact_.try_emplace({dependence.relation, from.placement, to.placement, mayMeet});
    if (added)
      entry->second = orderingsOf(
          joined(restated(dependences_.relations[dependence.relation], *source_, from, *sink_, to),
                 iterationPairs(*from.scope, *to.scope)),
          *from.scope, *to.scope, mayMeet);
    return breaks(dependence, entry->second, from, to);
  }

  /// Every ordering that the pieces can have, and perhaps more.
  const Orderings& orderingsOfOutlines(std::size_t relation, const Piece& from, const Piece& to,
                                       std::size_t depth) {
    const Outline* first = sharedOutline(from, *source_, depth);
    const Outline* second = sharedOutline(to, *sink_, depth);
    const Constraints*& loosened = loosened_[{relation, first, second}];
    if (loosened == nullptr)
      loosened = &*relations_
                       .insert(ignoring(ignoring(dependences_.relations[relation], first->ignored),
                                        second->ignoredPrimed))
                       .first;
    auto [entry, added] =
        outlined_.try_emplace({loosened, first, second, from.scope->loopPositions[depth - 1]});
    if (!added) return entry->second;
    Constraints pairs = joined(restated(*loosened, *source_, from, *sink_, to), first->domain);
    for (const Affine& bound : second->domain) pairs.push_back(primed(bound, *to.scope));
    return entry->second = orderingsOf(std::move(pairs), *from.scope, *to.scope, true);
  }

  const Outline* sharedOutline(const Piece& piece, const StatementDomain& statement,
                               std::size_t depth) {
    const Outline*& outline = outlineAt_[{piece.position, depth}];
    if (outline == nullptr) outline = &*outlines_.insert(outlineOf(piece, statement, depth)).first;
    return outline;
  }

  const Pieces& pieces_;
  const Dependences& dependences_;
  /// The ends of the dependence that is being checked.
  const StatementDomain* source_ = nullptr;
  const StatementDomain* sink_ = nullptr;
  std::set<Outline> outlines_;
  std::set<Constraints> relations_;
  std::map<std::pair<std::size_t, std::size_t>, const Outline*> outlineAt_;
  std::map<std::tuple<std::size_t, const Outline*, const Outline*>, const Constraints*> loosened_;
  std::map<std::tuple<const Constraints*, const Outline*, const Outline*, std::size_t>, Orderings>
      outlined_;
  std::map<std::tuple<std::size_t, std::size_t, std::size_t, bool>, Orderings> exact_;
};

void checkOrderOf(const Pieces& pieces, const Dependences& dependences) {
  if (const Dependence* broken = OrderChecker(pieces, dependences).firstBroken())
    throw Error(Error::Kind::Refused, "it breaks the " + dependences.describe(*broken),
                dependences.statements.at(broken->sink).line);
}

} // namespace

const Dependence* findBrokenDependence(const Tree& candidate, const Dependences& dependences) {
  return OrderChecker(Pieces(candidate), dependences).firstBroken();
}

void checkOrder(const Tree& candidate, const Dependences& dependences) {
  checkOrderOf(Pieces(candidate), dependences);
}

void checkLegality(const Tree& candidate, const Dependences& dependences) {
  const Pieces pieces(candidate);
  checkOrderOf(pieces, dependences);
  checkInstances(pieces, dependences, candidate.parameters);
}

} // namespace loopswap
