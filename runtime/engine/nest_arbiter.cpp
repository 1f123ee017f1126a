#include "runtime/engine/nest_arbiter.h"

namespace loopswap::engine {
namespace {

/// After this many comparisons, an inner nest has most of what it will gain.
constexpr std::size_t leastInnerResults = 2;

std::size_t resultsOf(const Session& session) {
  return session.variants().tournament().countOf(tune::Standing::Lost);
}

/// A nest for which the model sees no gain gets its variants too slowly to be waited for.
bool isStillUntuned(const Session* inner) {
  return inner->searches() && !inner->atRest() && !inner->allowance().isHopeless() &&
         resultsOf(*inner) < leastInnerResults;
}

tune::OuterSearch outerSearchOf(Session& session) {
  const VariantId incumbent = session.variants().incumbent();
  const dispatch::Shape& shape = session.record().shape();
  return {
      .isLarge = (session.record().region().flags & (protocol::IsLarge | protocol::IsRun)) != 0 &&
                 session.untouched(),
      .hasEnded = !session.searches() || !session.progress().isSearching() ||
                  session.crossRun().isFutile() || session.allowance().isHopeless(),
      .runsVariant = incumbent != 0,
      .speedup = session.variants().tournament().speedup(incumbent),
      .results = resultsOf(session),
      .workerNs = session.account().workerNs(),
      .callNs =
          static_cast<double>(shape.calls < 2 ? session.record().ageNs() : shape.typicalNs.load())};
}

} // namespace

void NestArbiter::addNewSessions() {
  for (; sessionsSeen_ < sessions_.all().size(); ++sessionsSeen_) {
    Session* session = sessions_.all()[sessionsSeen_].get();
    const dispatch::Region* region = session->record().shape().region;
    const bool isOuter = (region->descriptor.flags & protocol::HasInnerRegions) != 0;
    if (isOuter) outerRegions_[region].shapes.push_back({session});
    if (region->outer) outerRegions_[region->outer].inner.push_back(session);
    for (const dispatch::Region* around = region->outer; around; around = around->outer)
      outerRegions_[around].all.push_back(session);
    if (isOuter || region->outer) nested_.push_back(session);
  }
}

double NestArbiter::innerSpeedupOf(const OuterRegion& outer) {
  double outerNs = 0;
  for (const OuterShape& shape : outer.shapes) {
    const Timings& timings = shape.session->timings();
    outerNs += timings.spentOrRunningNs() / timings.concurrency();
  }
  double savedNs = 0;
  for (const Session* inner : outer.all) savedNs += inner->timings().measuredSavingNs();
  return outerNs > 0 ? 1 + (savedNs / outerNs) : 1;
}

void NestArbiter::reportInnerSpeedups() {
  for (const auto& [region, outer] : outerRegions_) {
    const double speedup = innerSpeedupOf(outer);
    for (const OuterShape& shape : outer.shapes) shape.session->crossRun().setInnerSpeedup(speedup);
  }
}

bool NestArbiter::update() {
  addNewSessions();
  for (auto& [region, outer] : outerRegions_) {
    const bool innerIsUntuned = std::ranges::any_of(outer.inner, isStillUntuned);
    for (OuterShape& shape : outer.shapes) {
      if (shape.session->holdsCaller() || shape.session->turn() == SearchTurn::OuterNest) continue;
      const bool innerSearched = shape.turns.innerMaySearch() && !outer.inner.empty();
      shape.turns.advance(outerSearchOf(*shape.session), innerIsUntuned, context_.runNs());
      // The variant has won against times that held the inner nests' trials, or predate their wins.
      if (innerSearched && !shape.turns.innerMaySearch()) shape.session->compareWithOriginalAgain();
    }
  }
  bool changed = false;
  for (Session* session : nested_) {
    const SearchTurn turn = turnOf(*session);
    changed |= turn != session->turn();
    session->setTurn(turn);
  }
  return changed;
}

SearchTurn NestArbiter::turnOf(const Session& session) const {
  if (!session.searches() || session.holdsCaller()) return SearchTurn::Own;
  const dispatch::Region* region = session.record().shape().region;
  if (region->outer) {
    // The inner calls may come from any shape of the outer region, or from one that is not hot.
    const std::vector<OuterShape>& around = outerRegions_.at(region->outer).shapes;
    if (!around.empty() && std::ranges::none_of(around, [](const OuterShape& shape) {
          return shape.turns.innerMaySearch();
        }))
      return SearchTurn::OuterNest;
  }
  // A pause keeps the winners so far, and the exit hands their searches on.
  if (const auto own = outerRegions_.find(region);
      own != outerRegions_.end() && !context_.paused && !context_.exiting)
    for (const OuterShape& shape : own->second.shapes)
      if (shape.session == &session && shape.turns.outerWaits()) return SearchTurn::InnerNests;
  return SearchTurn::Own;
}

} // namespace loopswap::engine
