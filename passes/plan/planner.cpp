#include "passes/plan/planner.h"

#include "passes/cache/count_instances.h"
#include "passes/plan/recipe_ideas.h"
#include "passes/transform/apply_schedule.h"
#include "passes/tree/error.h"

#include <algorithm>
#include <span>
#include <utility>

namespace loopswap {
namespace {

/// The model is not trusted to tell apart what it puts within this factor of the best.
constexpr double plausibleStart = 2.5;
constexpr double plausibleNeighbour = 1.35;
/// This many starts are offered whatever the model says, as a check on it.
constexpr std::size_t leastStarts = 3;
/// Measurements this close to the fastest are refined too.
constexpr double nearlyFastest = 1.12;
constexpr std::size_t mostRefined = 2;
/// Before anything is measured, the model alone may turn this many knobs, each for this much gain.
constexpr int mostKnobsTurned = 3;
constexpr std::ptrdiff_t likelyNeighbours = 4;
constexpr double clearGain = 0.97;
constexpr double hiddenCost = 1.15;
constexpr std::size_t mostStartsCorrected = 3;
/// Time tiles are slow to plan, so they are tried only if they might bring the time down to this.
constexpr double memoryGain = 0.85;
/// A trial against the model's advice may be predicted to lose this much.
constexpr double dearestProbeNs = 50e6;
/// A shorter proposal is wanted soon, and has starts only.
constexpr std::size_t leastProposalWithClimb = 3;

bool differInWidth(const PricedRecipes& a, const PricedRecipes& b) {
  const auto widthOf = [](const Recipe& recipe) { return recipe.shape.width; };
  return !std::ranges::equal(a.recipes, b.recipes, {}, widthOf, widthOf);
}

enum class Knob : std::uint8_t { LaneLoop, JammedLoop, Jam, Lanes, Tail, Blocks, Other };

Knob knobBetween(const PricedRecipes& a, const PricedRecipes& b) {
  const auto differ = [&](auto field) {
    return !std::ranges::equal(a.recipes, b.recipes, {}, field, field);
  };
  if (differ(&Recipe::vectorLoop)) return Knob::LaneLoop;
  if (differ(&Recipe::jamLoop)) return Knob::JammedLoop;
  if (differ([](const Recipe& recipe) { return recipe.shape.maskedTail; })) return Knob::Tail;
  if (differ(&Recipe::shape)) return Knob::Lanes;
  if (differ(&Recipe::jam)) return Knob::Jam;
  return differ(&Recipe::blocks) || differ(&Recipe::panelRows) ? Knob::Blocks : Knob::Other;
}

std::int64_t copiesIn(const PricedRecipes& priced) {
  std::int64_t copies = 0;
  for (const Recipe& recipe : priced.recipes) copies += recipe.jam * recipe.shape.vectors;
  return copies;
}

bool packs(const PricedRecipes& priced) {
  return std::ranges::any_of(priced.recipes,
                             [](const Recipe& recipe) { return recipe.packing != Packing::None; });
}

protocol::Candidate describe(const Tree& finished, const Schedule& schedule,
                             const MissPrediction& misses, const Machine& machine) {
  protocol::Candidate candidate{.schedule = printSchedule(schedule),
                                .predictedNs = estimateTime(finished, misses, machine),
                                .predictedMisses = misses.byLevel(),
                                .predictedMissesByLine = misses.byLine()};
  double busiest = -1;
  const Valuation parameters = finished.typicalValues();
  forEachLoop(finished.body, {.domain = finished.assumptions}, [&](auto& loop, const Cursor& at) {
    const Cursor inside = at.inside(loop);
    const double runs = countInstances(inside, parameters);
    if (runs <= busiest) return;
    busiest = runs;
    candidate.loopOrder.clear();
    candidate.vectorWidth = 1;
    for (const Loop* around : inside.loops) {
      if (around->kind == LoopKind::Vector)
        candidate.vectorWidth = static_cast<std::uint32_t>(iterationsOf(*around, {}).count());
      if (!isLaneLoop(*around))
        candidate.loopOrder += (candidate.loopOrder.empty() ? "" : " ") + around->counter;
    }
  });
  return candidate;
}

} // namespace

protocol::Candidate describeCandidate(const Tree& finished, const Schedule& schedule,
                                      const Machine& machine) {
  return describe(finished, schedule, predictMisses(finished, machine.caches, machine.inputs),
                  machine);
}

Planner::Planner(const Tree& tree, const Dependences& dependences, Machine machine)
    : tree_(tree), dependences_(dependences), machine_(std::move(machine)) {
  explore();
}

void Planner::recalibrate(const CacheGeometry& caches) {
  machine_.caches = caches;
  for (Option& option : options_) option.neighbours.reset();
  explore();
}

void Planner::addStarts(const Schedule& restructuring) {
  NestSearch& search = searches_.emplace_back(tree_, restructuring, dependences_, machine_);
  std::vector<Option*> found = adopt(search, search.explore());
  std::set<std::string> distinct;
  std::erase_if(found, [&](const Option* option) {
    const std::optional<Schedule> schedule = search.scheduleFor(option->priced.recipes);
    return schedule && !distinct.insert(printSchedule(*schedule)).second;
  });
  correctLeaders(found);
  for (Option* option : found)
    starts_.insert(std::ranges::upper_bound(starts_, option->priced.ns, {},
                                            [](const Option* o) { return o->priced.ns; }),
                   option);
}

/// Nests priced alone do not show the scratch that their recipes together need between them. A
/// start that costs much more as a whole than a later one does takes its place behind that one.
void Planner::correctLeaders(std::span<Option* const> starts) {
  std::vector<Option*> underpriced;
  for (Option* start : starts) {
    if (underpriced.size() == mostStartsCorrected) return;
    const double whole = candidateOf(*start).predictedNs;
    if (whole > start->priced.ns * hiddenCost) {
      underpriced.push_back(start);
    } else if (whole > 0) {
      for (Option* earlier : underpriced)
        earlier->priced.ns = candidateOf(*earlier).predictedNs * start->priced.ns / whole;
      return;
    }
  }
}

/// Whether the best start so far would be much faster if the second level held all its data.
bool Planner::waitsForMemory() {
  const auto best = std::ranges::find_if(
      starts_, [&](Option* start) { return !candidateOf(*start).schedule.empty(); });
  return best == starts_.end() || (*best)->cachedNs < candidateOf(**best).predictedNs * memoryGain;
}

void Planner::explore() {
  starts_.clear();
  addStarts({});
  LegalityCache legality(tree_, dependences_);
  const LegalityTest isLegal = [&](const Schedule& schedule) { return legality.allows(schedule); };
  for (const Schedule& restructuring : restructuringsOf(tree_, machine_, isLegal))
    addStarts(restructuring);
  if (machine_.threads > 1 || waitsForMemory())
    for (const Schedule& tiling : timeTilingsOf(tree_, machine_, isLegal)) addStarts(tiling);
  // The best of each restructuring comes ahead of any second best. They are ranked as whole trees,
  // since nests priced alone do not show what they share.
  std::set<const NestSearch*> represented;
  std::multimap<double, Option*> leaders;
  for (Option* start : starts_) {
    if (represented.contains(start->search) || candidateOf(*start).schedule.empty()) continue;
    represented.insert(start->search);
    leaders.emplace(candidateOf(*start).predictedNs, start);
  }
  auto place = starts_.begin();
  for (const auto& [ns, leader] : leaders) {
    if (ns > leaders.begin()->first * plausibleNeighbour) break;
    const auto from = std::ranges::find(starts_, leader);
    std::rotate(place++, from, from + 1);
  }
}

/// Cheapest first, and in the given order among equals.
std::vector<Planner::Option*> Planner::adopt(NestSearch& search, std::vector<PricedRecipes> found) {
  std::multimap<double, Option*> byPrice;
  for (PricedRecipes& priced : found) {
    const double ns = priced.ns;
    byPrice.emplace(ns, &options_.emplace_back(Option{&search, std::move(priced)}));
  }
  std::vector<Option*> adopted;
  adopted.reserve(byPrice.size());
  for (const auto& [ns, option] : byPrice) adopted.push_back(option);
  return adopted;
}

const protocol::Candidate& Planner::candidateOf(Option& option) {
  if (option.candidate) return *option.candidate;
  protocol::Candidate& candidate = option.candidate.emplace();
  refusalOf([&] {
    std::optional<Schedule> schedule = option.search->legalScheduleFor(option.priced.recipes);
    if (!schedule) return;
    const Tree finished = arrangeStorageWherePossible(reorderLoops(tree_, *schedule), *schedule);
    MissPrediction misses = predictMisses(finished, machine_.caches, machine_.inputs);
    candidate = describe(finished, *schedule, misses, machine_);
    std::fill(misses.levels.begin() + 1, misses.levels.end(), LevelPrediction{});
    misses.tlb = {};
    option.cachedNs = estimateTime(finished, misses, machine_);
    bySchedule_.try_emplace(candidate.schedule, &option);
  });
  return candidate;
}

const std::vector<Planner::Option*>& Planner::neighboursOf(Option& option) {
  if (option.neighbours) return *option.neighbours;
  std::vector<PricedRecipes> found = option.search->neighbours(option.priced);
  std::erase_if(found, [&](const PricedRecipes& other) {
    return !differInWidth(other, option.priced) && other.ns > option.priced.ns * plausibleNeighbour;
  });
  // The model errs alike on all settings of one knob, so one of each knob comes first: the one with
  // the least code among those that it cannot tell from the best.
  std::vector<Option*> rest = adopt(*option.search, std::move(found));
  std::vector<Option*> ranked;
  std::set<Knob> represented{Knob::Tail}; // It seldom matters.
  for (const Option* cheapest : std::vector(rest)) {
    const Knob knob = knobBetween(option.priced, cheapest->priced);
    if (!represented.insert(knob).second) continue;
    const auto leanest = std::ranges::min_element(rest, {}, [&](const Option* other) {
      const bool tied = knobBetween(option.priced, other->priced) == knob &&
                        other->priced.ns * clearGain <= cheapest->priced.ns;
      return std::pair(!tied, copiesIn(other->priced));
    });
    ranked.push_back(*leanest);
    rest.erase(leanest);
  }
  ranked.insert(ranked.end(), rest.begin(), rest.end());
  return option.neighbours.emplace(std::move(ranked));
}

/// Wide vectors slow some processors down in ways that the model does not see, so around the first
/// measured option another width is tried first, whatever it says.
std::vector<Planner::Option*> Planner::refinementsOf(Option& measured) {
  std::vector<Option*> ranked = neighboursOf(measured);
  if (widthProbed_ == nullptr) widthProbed_ = &measured;
  const auto otherWidth = std::ranges::find_if(
      ranked, [&](const Option* other) { return differInWidth(other->priced, measured.priced); });
  if (otherWidth != ranked.end() && widthProbed_ == &measured &&
      (*otherWidth)->priced.ns - measured.priced.ns < dearestProbeNs)
    std::rotate(ranked.begin(), otherWidth, otherWidth + 1);
  return ranked;
}

/// Turns one knob after another while the model sees a gain. Gives where that ends, and then the
/// neighbours of the last place but one.
std::vector<Planner::Option*> Planner::climbFrom(Option& start) {
  std::vector<Option*> ranked = neighboursOf(start);
  const Option* current = &start;
  for (int turns = 1; turns < mostKnobsTurned && !ranked.empty(); ++turns) {
    Option& best = *ranked.front();
    if (best.priced.ns > current->priced.ns * clearGain || candidateOf(best).schedule.empty())
      break;
    const std::vector<Option*>& further = neighboursOf(best);
    if (further.empty() || further.front()->priced.ns > best.priced.ns * clearGain) break;
    // A second turn of the same knob leaves little to learn from the first.
    if (knobBetween(current->priced, best.priced) ==
        knobBetween(best.priced, further.front()->priced))
      std::rotate(ranked.begin(), ranked.begin() + 1, ranked.end());
    ranked.insert(ranked.begin(), further.front());
    current = &best;
  }
  return ranked;
}

std::vector<protocol::Candidate>
Planner::propose(const std::vector<protocol::Measurement>& measurements, std::size_t limit) {
  std::set<std::string> seen{""};
  std::multimap<double, Option*> measured;
  for (const protocol::Measurement& measurement : measurements) {
    const auto known = bySchedule_.find(measurement.schedule);
    // Compiled, the original order has its sizes folded, so it is a candidate all the same.
    if (measurement.schedule != protocol::originalSchedule) seen.insert(measurement.schedule);
    if (known != bySchedule_.end() && measurement.medianNs > 0)
      measured.emplace(measurement.medianNs, known->second);
  }
  std::vector<std::vector<Option*>> queues(1);
  // Making them legal can turn starts that differed into the same one.
  std::set<std::string> distinctStarts;
  const auto best = std::ranges::find_if(
      starts_, [&](Option* start) { return !candidateOf(*start).schedule.empty(); });
  for (Option* start : std::span(best, starts_.end())) {
    if (distinctStarts.size() >= leastStarts &&
        start->priced.ns > (*best)->priced.ns * plausibleStart)
      break;
    const std::optional<Schedule> schedule = start->search->scheduleFor(start->priced.recipes);
    if (schedule && distinctStarts.insert(printSchedule(*schedule)).second)
      queues[0].push_back(start);
  }
  for (const auto& [ns, option] : measured)
    if (queues.size() <= mostRefined && ns <= measured.begin()->first * nearlyFastest)
      queues.push_back(refinementsOf(*option));
  if (measured.empty() && limit >= leastProposalWithClimb && !queues[0].empty()) {
    queues.push_back(climbFrom(*queues[0].front()));
    // A check on the model can wait until the likely winners have been offered.
    const double doubtful = queues[0].front()->priced.ns * plausibleNeighbour * plausibleNeighbour;
    const auto rest =
        std::ranges::find_if(queues[0], [&](Option* o) { return o->priced.ns > doubtful; });
    const auto after = queues[1].begin() + std::min(std::ssize(queues[1]), likelyNeighbours);
    queues[1].insert(after, rest, queues[0].end());
    queues[0].erase(rest, queues[0].end());
  }

  if (prefersPacking_) {
    std::vector<Option*>& packed = *queues.emplace(queues.begin());
    for (Option* start : starts_)
      if (packs(start->priced) && packed.size() < leastStarts) packed.push_back(start);
  }

  std::vector<protocol::Candidate> proposal;
  std::vector<std::size_t> next(queues.size());
  for (bool progress = true; progress && proposal.size() < limit;) {
    progress = false;
    for (std::size_t q = 0; q < queues.size() && proposal.size() < limit; ++q)
      while (next[q] < queues[q].size()) {
        const protocol::Candidate& candidate = candidateOf(*queues[q][next[q]++]);
        if (!seen.insert(candidate.schedule).second) continue;
        proposal.push_back(candidate);
        progress = true;
        break;
      }
  }
  return proposal;
}

} // namespace loopswap
