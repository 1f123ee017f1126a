#include "passes/plan/search/local_search.h"

#include "passes/plan/search/ranking.h"

#include <algorithm>

namespace loopswap {
namespace {

/// Before anything is measured, the model alone may turn this many knobs.
constexpr int mostKnobsTurned = 3;
/// A trial against the model's advice may be predicted to lose this much.
constexpr double dearestProbeNs = 50e6;

const NestKnob& knobOf(const SearchPoint* neighbour) { return *neighbour->config.knob; }

std::int64_t copiesIn(const FormConfig& config) {
  std::int64_t copies = 0;
  for (const NestConfig& nest : config.nests) copies += nest.copies();
  return copies;
}

bool isClearlyCheaper(const SearchPoint& point, const SearchPoint& than) {
  return point.config.ns <= than.config.ns * ranking::clearGain;
}

} // namespace

/// One setting of each family of knobs comes first: the one with the least code among those that
/// the model cannot tell from the cheapest.
const SearchPoints& LocalSearch::rankedNeighboursOf(const SearchPoint& point) {
  if (const auto known = neighbours_.find(&point); known != neighbours_.end()) return known->second;
  SearchPoints rest = visited_.nestNeighboursOf(point);
  std::erase_if(rest, [&](const SearchPoint* other) {
    return !knobOf(other).needsMeasuring &&
           other->config.ns > point.config.ns * ranking::plausibleNeighbour;
  });
  SearchPoints ranked;
  std::set<std::string_view> represented;
  for (const SearchPoint* cheapest : SearchPoints(rest)) {
    const NestKnob& knob = knobOf(cheapest);
    if (knob.seldomMatters || !represented.insert(knob.family).second) continue;
    const auto leanest = std::ranges::min_element(rest, {}, [&](const SearchPoint* other) {
      const bool tied = knobOf(other).family == knob.family &&
                        other->config.ns * ranking::clearGain <= cheapest->config.ns;
      return std::pair(!tied, copiesIn(other->config));
    });
    ranked.push_back(*leanest);
    rest.erase(leanest);
  }
  ranked.insert(ranked.end(), rest.begin(), rest.end());
  return neighbours_[&point] = std::move(ranked);
}

SearchPoints LocalSearch::refinementsOf(const SearchPoint& measured) {
  SearchPoints ranked = rankedNeighboursOf(measured);
  // What the model cannot see is a trait of the processor, so one trial is enough to show it.
  if (firstRefined_ == nullptr) firstRefined_ = &measured;
  const auto probe = std::ranges::find_if(
      ranked, [](const SearchPoint* other) { return knobOf(other).needsMeasuring; });
  if (probe != ranked.end() && firstRefined_ == &measured &&
      (*probe)->config.ns - measured.config.ns < dearestProbeNs)
    std::rotate(ranked.begin(), probe, probe + 1);
  return ranked;
}

SearchPoints LocalSearch::climbFrom(const SearchPoint& start) {
  SearchPoints ranked = rankedNeighboursOf(start);
  const SearchPoint* current = &start;
  for (int turns = 1; turns < mostKnobsTurned && !ranked.empty(); ++turns) {
    SearchPoint& best = *ranked.front();
    if (!isClearlyCheaper(best, *current) || visited_.candidateAt(best) == nullptr) break;
    const SearchPoints& further = rankedNeighboursOf(best);
    if (further.empty() || !isClearlyCheaper(*further.front(), best)) break;
    // A second turn of the same knob leaves little to learn from the first.
    if (knobOf(&best).family == knobOf(further.front()).family)
      std::rotate(ranked.begin(), ranked.begin() + 1, ranked.end());
    ranked.insert(ranked.begin(), further.front());
    current = &best;
  }
  return ranked;
}

} // namespace loopswap
