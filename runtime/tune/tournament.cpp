#include "runtime/tune/tournament.h"

#include "runtime/tune/comparison.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace loopswap::tune {
namespace {

/// A variant keeps at least as many times as the longest comparison needs.
constexpr std::size_t keptTimes = liveRules.maxSamples;
/// A variant's reported time is the median of this many, so that it follows the machine's pace.
constexpr std::size_t recentTimes = 64;
/// Calls from before a comparison fill the incumbent's side up to this number, at no cost.
constexpr std::size_t minIncumbentSamples = 8;
/// Until a comparison has taken this long, one more call costs too little to matter.
constexpr double cheapComparisonNs = 20e6;
/// A comparison that is undecided after this time and this many samples lets other work go first.
constexpr double quickComparisonNs = 40e6;
constexpr std::size_t quickComparisonSamples = 3;

/// The clock cannot time a shorter turn well, so calls are batched up to this length.
constexpr double shortestTurnNs = 10e3;
constexpr double maxBatch = 32;
/// Nothing is decided within a round, so its length bounds what a slow challenger can waste.
constexpr double longestRoundNs = 4e6;
constexpr double maxPairsPerRound = 16;
/// A challenger's first rounds are single calls: one to warm up, and one that counts.
constexpr std::size_t singleCallRounds = 2;

/// The incumbent's time has drifted if the median of `driftWindow` calls is off by `driftRatio`.
constexpr std::size_t driftWindow = 16;
constexpr double driftRatio = 1.3;
constexpr std::uint32_t maxDriftPatience = 1024;

std::span<const double> last(const std::vector<double>& times, std::size_t count) {
  return std::span(times).last(std::min(count, times.size()));
}

} // namespace

Tournament::Tournament() { stateOf(0).standing = Standing::Incumbent; }

Tournament::VariantState& Tournament::stateOf(VariantId id) {
  if (id >= variants_.size()) variants_.resize(id + 1);
  return variants_[id];
}

void Tournament::enter(VariantId id) {
  if (standing(id) == Standing::Idle || standing(id) == Standing::Lost)
    stateOf(id).standing = Standing::Fresh;
}

void Tournament::recall(VariantId id) {
  if (standing(id) == Standing::Idle || standing(id) == Standing::Lost)
    stateOf(id).standing = Standing::Postponed;
}

void Tournament::install(VariantId id) {
  if (challenger_) stateOf(*challenger_).standing = Standing::Postponed;
  challenger_.reset();
  stateOf(incumbent_).standing = Standing::Lost;
  stateOf(id).standing = Standing::Incumbent;
  incumbent_ = id;
  settledNs_ = 0;
}

void Tournament::ban(VariantId id) {
  if (id == incumbent_) install(0);
  if (challenger_ == id) challenger_.reset();
  stateOf(id).standing = Standing::Banned;
}

void Tournament::record(VariantId id, double ns, bool inRound, double share) {
  if (inRound) comparisonNs_ += ns * share;
  // A short call seems longer when it is timed alone, so batches are compared only with batches.
  if (!inRound && challenger_ && batch_ > 1) return;
  if (!inRound || batch_ == 1) {
    addSample(id, ns, share);
    return;
  }
  std::vector<double>& batch = stateOf(id).batch;
  batch.push_back(ns);
  if (batch.size() < batch_) return;
  // A median would hide differences that are finer than the clock's tick, so this takes a mean. The
  // slowest quarter is left out, as it holds the calls that were interrupted.
  std::ranges::sort(batch);
  const std::size_t kept = batch.size() - batch.size() / 4;
  const double mean = std::accumulate(batch.data(), batch.data() + kept, 0.0) / double(kept);
  batch.clear();
  addSample(id, mean, 1);
}

void Tournament::addSample(VariantId id, double ns, double share) {
  VariantState& timed = stateOf(id);
  if (timed.onlyWarmUp) timed.times.clear();
  timed.onlyWarmUp = timed.samples++ == 0 && ns * share < longestWarmUpNs;
  if (timed.times.size() == 2 * keptTimes)
    timed.times.erase(timed.times.begin(), timed.times.begin() + keptTimes);
  timed.times.push_back(ns);
  timed.estimate.reset();
  if (challenger_ == id && !timed.onlyWarmUp) ++challengerSamples_;
}

std::optional<Decision> Tournament::judge() {
  if (!challenger_ || challengerSamples_ == 0) return std::nullopt;
  const VariantState& current = variants_[incumbent_];
  if (current.times.empty() || current.onlyWarmUp) return std::nullopt;
  const auto incumbentTimes =
      last(current.times, std::max(challengerSamples_, batch_ > 1 ? 0 : minIncumbentSamples));
  const auto challengerTimes = last(variants_[*challenger_].times, challengerSamples_);
  const Judgement judgement = tune::judge({.incumbent = incumbentTimes,
                                           .challenger = challengerTimes,
                                           .original = incumbent_ == 0     ? Original::Incumbent
                                                       : challenger_ == 0U ? Original::Challenger
                                                                           : Original::Neither,
                                           .dispatchNs = dispatchNs_,
                                           .samplesAreCheap = comparisonNs_ < cheapComparisonNs},
                                          liveRules);
  noteGain(judgement.gain);
  if (judgement.finding == Finding::Undecided) return std::nullopt;
  return endComparison(judgement.finding == Finding::ChallengerWins);
}

void Tournament::noteGain(double gain) {
  std::optional<double>& baseline = variants_[incumbent_].logSpeed;
  if (!baseline) {
    // The incumbent was installed without a comparison, so it starts a new chain.
    for (VariantState& each : variants_) each.logSpeed.reset();
    baseline = 0;
  }
  variants_[challenger_.value_or(0)].logSpeed = baseline.value_or(0) + gain;
}

std::optional<double> Tournament::speedup(VariantId id) const {
  if (id >= variants_.size()) return std::nullopt;
  const std::optional<double> own = variants_[id].logSpeed;
  const std::optional<double> original = variants_[0].logSpeed;
  return own && original ? std::optional(std::exp(*own - *original)) : std::nullopt;
}

Decision Tournament::endComparison(bool challengerWon) {
  const VariantId challenger = challenger_.value_or(0);
  const VariantId previous = incumbent_;
  challenger_.reset();
  if (!challengerWon) {
    variants_[challenger].standing = Standing::Lost;
    return {previous, challenger, false};
  }
  install(challenger);
  return {challenger, previous, true};
}

std::optional<VariantId> Tournament::firstFresh() const {
  const auto found = std::ranges::find(variants_, Standing::Fresh, &VariantState::standing);
  if (found == variants_.end()) return std::nullopt;
  return found - variants_.begin();
}

bool Tournament::comparisonIsClose() const {
  return challenger_ && challengerSamples_ >= quickComparisonSamples &&
         comparisonNs_ > quickComparisonNs;
}

bool Tournament::shouldPostpone() const { return comparisonIsClose() && firstFresh(); }

std::optional<VariantId> Tournament::nextChallenger() const {
  if (challenger_ && !shouldPostpone()) return challenger_;
  if (const auto fresh = firstFresh()) return fresh;
  std::optional<VariantId> best;
  const auto timeOf = [&](VariantId id) {
    return estimate(id).value_or(Estimate{.median = HUGE_VAL}).median;
  };
  for (VariantId id = 0; id < variants_.size(); ++id)
    if (variants_[id].standing == Standing::Postponed && (!best || timeOf(id) < timeOf(*best)))
      best = id;
  return best;
}

void Tournament::openComparison(VariantId id) {
  if (challenger_) variants_[*challenger_].standing = Standing::Postponed;
  challenger_ = id;
  variants_[id].standing = Standing::Challenger;
  challengerSamples_ = rounds_ = 0;
  comparisonNs_ = 0;
  const double ns = estimate(incumbent_).value_or(Estimate{.median = shortestTurnNs}).median;
  batch_ = static_cast<std::uint32_t>(std::clamp(shortestTurnNs / ns, 1.0, maxBatch));
  for (VariantState& each : variants_) each.batch.clear();
}

Round Tournament::startRound() {
  const VariantId id = nextChallenger().value_or(0);
  if (challenger_ != id) openComparison(id);
  Round round{.challenger = id, .batch = batch_};
  const VariantState& current = variants_[incumbent_];
  const bool incumbentIsTimed = !current.times.empty() && !current.onlyWarmUp;
  // The incumbent's recent calls are enough to settle a one-sided comparison.
  if (rounds_++ < singleCallRounds && challengerSamples_ == 0 && incumbentIsTimed && batch_ == 1) {
    round.turns = 1;
    round.pattern = 1;
    return round;
  }
  const double turnNs = batch_ * estimate(incumbent_).value_or(Estimate{.median = HUGE_VAL}).median;
  // Rounds grow with the samples so far, since a comparison that has lasted is likely to go on.
  const double pairs = std::min(longestRoundNs / (2 * turnNs), 1 + double(challengerSamples_) / 2);
  round.turns = 2 * static_cast<std::uint32_t>(std::clamp(pairs, 1.0, maxPairsPerRound));
  // A fixed order would fall in step with a program whose calls alternate between two kinds.
  for (std::uint32_t turn = 0; turn < round.turns; turn += 2)
    round.pattern |= std::uint64_t{1} << (turn + (random_() >> 8) % 2);
  return round;
}

bool Tournament::drifted() {
  const VariantState& current = variants_[incumbent_];
  if (current.times.size() < driftWindow) return false;
  if (settledNs_ > 0 && current.samples < nextDriftCheck_) return false;
  nextDriftCheck_ = current.samples + driftWindow;
  const double ns = estimateMedian(last(current.times, driftWindow)).median;
  if (settledNs_ == 0) settledNs_ = ns;
  const bool moved = std::abs(std::log(ns / settledNs_)) > std::log(driftRatio);
  driftedChecks_ = moved ? driftedChecks_ + 1 : 0;
  if (driftedChecks_ < driftPatience_) return false;
  // A program that keeps changing pace must not keep the search open.
  driftPatience_ = std::min(2 * driftPatience_, maxDriftPatience);
  return true;
}

void Tournament::reopen(const std::vector<VariantId>& recalled) {
  std::vector<double>& times = variants_[incumbent_].times;
  times.erase(times.begin(), times.end() - std::ssize(last(times, driftWindow)));
  variants_[incumbent_].estimate.reset();
  for (const VariantId id : recalled) recall(id);
  settledNs_ = 0;
  driftedChecks_ = 0;
}

Standing Tournament::standing(VariantId id) const {
  return id < variants_.size() ? variants_[id].standing : Standing::Idle;
}

std::size_t Tournament::countOf(Standing standing) const {
  return std::ranges::count(variants_, standing, &VariantState::standing);
}

std::uint64_t Tournament::sampleCount(VariantId id) const {
  return id < variants_.size() ? variants_[id].samples : 0;
}

std::optional<Estimate> Tournament::estimate(VariantId id) const {
  if (id >= variants_.size() || variants_[id].times.empty()) return std::nullopt;
  const VariantState& timed = variants_[id];
  if (!timed.estimate) timed.estimate = estimateMedian(last(timed.times, recentTimes));
  return timed.estimate;
}

} // namespace loopswap::tune
