#include "tools/tuner/replay_ranking.h"

#include "runtime/tune/comparison.h"
#include "runtime/tune/statistics.h"

#include <algorithm>
#include <cmath>

namespace loopswap::tuner {
namespace {

/// The share for ranking one variant, so that even with long calls many variants are tried.
constexpr double rankingShare = 1.0 / 200;
/// The original's time is the baseline of every result, so it gets more.
constexpr double originalShare = 4 * rankingShare;
/// Fewer samples cannot outvote a disturbed one, so these are taken even beyond a share.
constexpr std::size_t leastSamples = 3;
/// Noise cannot explain a time of this many times another, so no comparison is needed.
constexpr double clearFactor = 2;

constexpr std::size_t mostFinalists = 8;
/// The ranking is rough, so any variant within this factor of the best may yet be the fastest.
constexpr double finalistFactor = 1.25;
/// A clearly slower original is a finalist only if it takes under this share of the final's time
/// before it can be dropped.
constexpr double slowOriginalShare = 0.25;
/// The others' times are raised to this factor over the time of the final's winner.
constexpr double behindWinner = 1.001;

double medianOf(const std::vector<double>& times) { return tune::estimateMedian(times).median; }

bool isFaster(const LinkedVariant& a, const LinkedVariant& b) { return a.ns < b.ns; }

} // namespace

double ReplayRanking::bestNs() const {
  return fastest_.empty() ? original_.ns : std::min(original_.ns, fastest_.front().ns);
}

double ReplayRanking::sample(ReplayHarness& harness, LinkedVariant& variant) {
  const TimeLimit stopwatch(0);
  const double ns = harness.time(variant);
  overheadNs_ = std::max(stopwatch.elapsedNs() - ns, 0.0);
  return ns;
}

double ReplayRanking::sampleNs(const LinkedVariant& variant) const {
  return variant.ns + overheadNs_;
}

void ReplayRanking::timeOriginal(ReplayHarness& harness, double shareNs, const TimeLimit& limit) {
  const TimeLimit share(originalShare * shareNs);
  const std::size_t least = original_.ns < tune::longestWarmUpNs ? leastSamples : 1;
  std::vector<double> times{original_.ns};
  while (times.size() < tune::replayRankingRules.maxSamples &&
         (times.size() < least || original_.ns < share.leftNs()) &&
         sampleNs(original_) < limit.leftNs())
    times.push_back(sample(harness, original_));
  original_.ns = medianOf(times);
}

/// The challenger's time over the incumbent's. Empty if there was no time for a sample.
std::optional<double> ReplayRanking::ratioInTurns(LinkedVariant& challenger,
                                                  LinkedVariant& incumbent, ReplayHarness& harness,
                                                  double shareNs, const TimeLimit& limit) {
  const bool callsAreShort = std::max(challenger.ns, incumbent.ns) < tune::longestWarmUpNs;
  const TimeLimit share(rankingShare * shareNs);
  std::vector<double> incumbentTimes;
  std::vector<double> challengerTimes;
  const auto hasTime = [&] {
    const bool hasFew = challengerTimes.size() < leastSamples;
    if (hasFew && callsAreShort) return true;
    return (hasFew || !share.hasPassed()) &&
           sampleNs(incumbent) + sampleNs(challenger) < limit.leftNs();
  };
  tune::Judgement judgement;
  while (judgement.finding == tune::Finding::Undecided && hasTime()) {
    incumbentTimes.push_back(sample(harness, incumbent));
    challengerTimes.push_back(sample(harness, challenger));
    judgement = tune::judge({incumbentTimes, challengerTimes}, tune::replayRankingRules);
  }
  if (challengerTimes.empty()) return std::nullopt;
  return std::exp(-judgement.gain);
}

// The machine's speed drifts, so the challenger's time is the incumbent's, scaled by how the two
// compare when they take turns.
double ReplayRanking::rank(std::list<LinkedVariant> added, ReplayHarness& harness, double shareNs,
                           const TimeLimit& limit) {
  LinkedVariant& challenger = added.front();
  LinkedVariant& incumbent =
      fastest_.empty() || isFaster(original_, fastest_.front()) ? original_ : fastest_.front();
  const bool callsAreShort = std::max(challenger.ns, incumbent.ns) < tune::longestWarmUpNs;
  if (challenger.ns < tune::longestWarmUpNs) challenger.ns = sample(harness, challenger);
  const bool isClear = challenger.ns > clearFactor * incumbent.ns ||
                       (!callsAreShort && incumbent.ns > clearFactor * challenger.ns);
  if (!isClear)
    if (const auto ratio = ratioInTurns(challenger, incumbent, harness, shareNs, limit))
      challenger.ns = incumbent.ns * *ratio;

  const bool replacesVariant = &incumbent != &original_ && isFaster(challenger, incumbent);
  const double chainedNs = challenger.ns;
  fastest_.merge(added, isFaster);
  if (fastest_.size() > mostFinalists) fastest_.pop_back();
  if (!replacesVariant) return chainedNs;

  // Only a lucky error makes a new best, so such errors would add up with each one.
  if (original_.ns < tune::longestWarmUpNs)
    if (const auto ratio = ratioInTurns(challenger, original_, harness, shareNs, limit))
      for (LinkedVariant& variant : fastest_) variant.ns *= original_.ns * *ratio / chainedNs;
  return challenger.ns;
}

bool ReplayRanking::isContender(const LinkedVariant& variant) const {
  return variant.ns < (&variant == &original_ ? clearFactor : finalistFactor) * bestNs();
}

/// A final replaces the ranking's times, so it must not rest on fewer samples than they usually do.
std::size_t ReplayRanking::leastRounds() const {
  return bestNs() < tune::longestWarmUpNs ? tune::replayFinalRules.minSamples : leastSamples;
}

double ReplayRanking::shortestFinalNs() const {
  std::size_t contenders = 0;
  double roundNs = 0;
  const auto count = [&](const LinkedVariant& variant) {
    if (!isContender(variant)) return;
    ++contenders;
    roundNs += sampleNs(variant);
  };
  count(original_);
  std::ranges::for_each(fastest_, count);
  return contenders > 1 ? static_cast<double>(leastRounds()) * roundNs : 0;
}

/// Each finalist runs once in a round, and those that lose against the best so far are dropped.
void ReplayRanking::runFinal(ReplayHarness& harness, const TimeLimit& limit,
                             const std::function<void()>& afterRound) {
  const double spareNs = limit.leftNs() - shortestFinalNs();
  if (spareNs < 0) return;
  std::list<Finalist> finalists;
  for (LinkedVariant& variant : fastest_)
    if (isContender(variant)) finalists.push_back({&variant});
  // Even a slow original takes part if it can, so that the speed-up is of times taken together.
  if (isContender(original_) ||
      tune::replayFinalRules.minSamples * sampleNs(original_) < slowOriginalShare * spareNs)
    finalists.push_back({&original_});

  const auto bestFinalist = [&]() -> const Finalist& {
    return *std::ranges::min_element(finalists, {},
                                     [](const Finalist& each) { return each.variant->ns; });
  };
  const std::size_t least = leastRounds();
  const auto goesOn = [&](std::size_t round) {
    double roundNs = 0;
    for (const Finalist& each : finalists) roundNs += sampleNs(*each.variant);
    return round <= least || (round <= tune::replayFinalRules.maxSamples && finalists.size() > 1 &&
                              roundNs < limit.leftNs());
  };
  for (std::size_t round = 1; goesOn(round); ++round) {
    for (Finalist& each : finalists) {
      each.times.push_back(sample(harness, *each.variant));
      each.variant->ns = medianOf(each.times);
    }
    const Finalist& best = bestFinalist();
    finalists.remove_if([&](const Finalist& each) {
      return &each != &best &&
             tune::judge({best.times, each.times}, tune::replayFinalRules).finding ==
                 tune::Finding::ChallengerLoses;
    });
    afterRound();
  }
  // Only times from the same rounds can be compared, so none that left may pass the best.
  const LinkedVariant* best = bestFinalist().variant;
  const auto keepBehindBest = [&](LinkedVariant& variant) {
    if (&variant != best) variant.ns = std::max(variant.ns, best->ns * behindWinner);
  };
  std::ranges::for_each(fastest_, keepBehindBest);
  keepBehindBest(original_);
  fastest_.sort(isFaster);
}

} // namespace loopswap::tuner
