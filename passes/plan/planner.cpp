#include "passes/plan/planner.h"

#include "passes/plan/search/ranking.h"

#include <algorithm>

namespace loopswap {
namespace {

constexpr std::size_t leastFullProposal = 3;
/// No step starts after this, so that the answer comes well before the runtime ends the worker.
constexpr double longestProposalSeconds = 12;
/// Measurements this close to the fastest are refined too.
constexpr double nearlyFastest = 1.12;
constexpr std::size_t mostRefined = 2;
/// An exhaustive search refines every measurement this close to the fastest.
constexpr double worthRefining = 1.6;
/// This many of the model's own refinements come ahead of the starts that it doubts.
constexpr std::ptrdiff_t likelyNeighbours = 4;
constexpr std::size_t mostPackedStarts = 3;

std::set<std::string> triedSchedules(const std::vector<protocol::Measurement>& measurements) {
  std::set<std::string> tried;
  for (const protocol::Measurement& measurement : measurements) tried.insert(measurement.schedule);
  return tried;
}

/// The schedules within `worthRefining` of the fastest, fastest first.
std::vector<std::string> fastSchedules(const std::vector<protocol::Measurement>& measurements) {
  std::multimap<double, std::string> byTime;
  for (const protocol::Measurement& measurement : measurements)
    if (measurement.medianNs > 0) byTime.emplace(measurement.medianNs, measurement.schedule);
  std::vector<std::string> fast;
  for (const auto& [ns, schedule] : byTime)
    if (ns <= worthRefining * byTime.begin()->first) fast.push_back(schedule);
  return fast;
}

SearchPoints packedAmong(const SearchPoints& starts) {
  const auto packs = [](const NestConfig& nest) { return nest.packing != Packing::None; };
  SearchPoints packed;
  for (SearchPoint* start : starts)
    if (packed.size() < mostPackedStarts && std::ranges::any_of(start->config.nests, packs))
      packed.push_back(start);
  return packed;
}

} // namespace

Planner::Planner(const Tree& tree, const Dependences& dependences, Machine machine,
                 PlannerOptions options)
    : isRun_(options.isRun), refusals_(options.stepSeconds),
      visited_(tree, dependences, std::move(machine), std::move(options.knobs), refusals_),
      explorer_(std::make_unique<Explorer>(visited_, refusals_, isRun_)), localSearch_(visited_),
      feedback_(visited_, refusals_) {}

/// Returns whether they are new. Earlier schedules can still be refined.
bool Planner::adoptCaches(const CacheGeometry& caches) {
  if (caches == machine().caches) return false;
  visited_.setCaches(caches);
  localSearch_.forgetNeighbours();
  explorer_ = std::make_unique<Explorer>(visited_, refusals_, isRun_);
  return true;
}

/// By time. A schedule from an earlier run is among them only once the search has met it again.
std::multimap<double, SearchPoint*> Planner::measuredPoints(const Measurements& all) const {
  std::multimap<double, SearchPoint*> points;
  for (const protocol::Measurement& measurement : all)
    if (SearchPoint* point = visited_.find(measurement.schedule); point && measurement.medianNs > 0)
      points.emplace(measurement.medianNs, point);
  return points;
}

void Planner::addLiveSources(CandidateQueue& queue, const Measurements& measurements,
                             bool mayClimb) {
  // The model misses conflicts, so once they are measured its opinion of packing does not count.
  if (feedback_.everFoundConflicts())
    queue.add([this] { return packedAmong(explorer_->starts()); });

  SearchPoints starts = explorer_->plausibleStarts();
  const std::multimap<double, SearchPoint*> measured = measuredPoints(measurements);
  if (measured.empty() && mayClimb && !starts.empty()) {
    // A check on the model can wait until the likely winners have been offered.
    const SearchPoint* best = starts.front();
    const double limit =
        best->config.ns * ranking::plausibleNeighbour * ranking::plausibleNeighbour;
    const auto doubted =
        std::ranges::find_if(starts, [&](SearchPoint* start) { return start->config.ns > limit; });
    queue.add([likely = SearchPoints(starts.begin(), doubted)] { return likely; });
    queue.add([this, best, checks = SearchPoints(doubted, starts.end())] {
      SearchPoints climbed = localSearch_.climbFrom(*best);
      climbed.insert(climbed.begin() + std::min(std::ssize(climbed), likelyNeighbours),
                     checks.begin(), checks.end());
      return climbed;
    });
  } else {
    queue.add([starts] { return starts; });
  }

  std::size_t refined = 0;
  for (const auto& [ns, point] : measured)
    if (++refined <= mostRefined && ns <= measured.begin()->first * nearlyFastest)
      queue.add([this, centre = point] { return localSearch_.refinementsOf(*centre); });

  // The first candidate stays ahead of them, since it was chosen from far more.
  for (SearchPoint* remedy : feedback_.remedies(measurements)) queue.addRunnerUp(*remedy);
}

protocol::Proposal Planner::nextCandidates(const Measurements& measurements,
                                           const PlanRequest& request, const Deadline& deadline,
                                           const Deadline& lastMoment) {
  CandidateQueue queue(visited_, triedSchedules(measurements));
  protocol::Proposal proposal;
  std::vector<protocol::Candidate>& candidates = proposal.candidates;
  const auto takeCandidates = [&] {
    while (candidates.size() < request.limit && !proposal.incomplete) {
      const protocol::Candidate* next = queue.pop(lastMoment);
      proposal.incomplete = (next != nullptr ? deadline : lastMoment).hasPassed();
      if (next == nullptr) break;
      candidates.push_back(*next);
    }
    return !candidates.empty() || proposal.incomplete;
  };
  addLiveSources(queue, measurements, request.limit >= leastFullProposal);
  if (takeCandidates() || request.depth == protocol::SearchDepth::Live) return proposal;

  // Live tuning would end here. A best-first search goes on, around one measurement at a time.
  for (const std::string& schedule : fastSchedules(measurements)) {
    if (const SearchPoint* centre = visited_.find(schedule))
      queue.add([&, centre] { return localSearch_.refinementsOf(*centre); });
    if (takeCandidates()) break;
    queue.add([&] { return visited_.scheduleNeighboursOf(schedule, std::nullopt); });
    if (takeCandidates()) break;
  }
  return proposal;
}

protocol::Proposal Planner::propose(const Measurements& measurements, const PlanRequest& request) {
  const Deadline lastMoment(longestProposalSeconds);
  const Deadline deadline(request.seconds);
  const bool isUrgent = request.limit < leastFullProposal;
  const Explorer::Sweep last = isUrgent ? Explorer::Sweep::First : Explorer::Sweep::Second;
  // Exploring comes first, so that schedules planned for the assumed caches are recognized.
  explorer_->advance(last, deadline);
  feedback_.observe(measurements);
  const bool replanned = adoptCaches(feedback_.caches());
  if (replanned) explorer_->advance(last, deadline);

  const std::size_t known = visited_.knownCount();
  protocol::Proposal proposal = nextCandidates(
      measurements, request, isUrgent ? deadline : Deadline(request.seconds), lastMoment);
  // A schedule from an earlier run that has only now been recognized has yet to be refined.
  proposal.incomplete |= !explorer_->hasEnded(Explorer::Sweep::Second) ||
                         (proposal.candidates.empty() && visited_.knownCount() > known);
  if (!hasEndedFirstSweep())
    std::erase_if(proposal.candidates, [&](const protocol::Candidate& candidate) {
      return candidate.predictedNs >= request.draftLimitNs;
    });
  feedback_.revise(proposal.candidates, replanned);
  proposal.verdicts = feedback_.takeVerdicts();
  proposal.refusals = refusals_.take();
  return proposal;
}

} // namespace loopswap
