#include "runtime/tune/tournament.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace loopswap::tune {
namespace {

constexpr std::size_t maxDuelSamples = 384;
constexpr std::size_t minIncumbentSamples = 8;
/// In a longer call, warming up is a small part.
constexpr double longestWarmUpNs = 20e6;
constexpr double shortestTurnNs = 10e3;
constexpr double maxBatch = 32;
constexpr double longestRoundNs = 4e6;
constexpr double quickDuelNs = 40e6;

constexpr std::size_t driftWindow = 16;
constexpr double driftRatio = 1.3;

std::span<const double> last(const std::vector<double>& times, std::size_t count) {
  return std::span(times).last(std::min(count, times.size()));
}

} // namespace

Tournament::Tournament() { arm(0).standing = Standing::Incumbent; }

Tournament::Arm& Tournament::arm(VariantId id) {
  if (id >= arms_.size()) arms_.resize(id + 1);
  return arms_[id];
}

void Tournament::enter(VariantId id) {
  if (standing(id) == Standing::Idle || standing(id) == Standing::Lost)
    arm(id).standing = Standing::Fresh;
}

void Tournament::recall(VariantId id) {
  if (standing(id) == Standing::Idle || standing(id) == Standing::Lost)
    arm(id).standing = Standing::Postponed;
}

void Tournament::install(VariantId id) {
  if (challenger_) arm(*challenger_).standing = Standing::Postponed;
  challenger_.reset();
  arm(incumbent_).standing = Standing::Lost;
  arm(id).standing = Standing::Incumbent;
  incumbent_ = id;
  settledNs_ = 0;
}

void Tournament::ban(VariantId id) {
  if (id == incumbent_) install(0);
  if (challenger_ == id) challenger_.reset();
  arm(id).standing = Standing::Banned;
}

void Tournament::record(VariantId id, double ns, bool inRound, double share) {
  if (inRound) duelNs_ += ns * share;
  // A short call seems longer when it is timed alone, so batches are compared only with batches.
  if (!inRound && challenger_ && batch_ > 1) return;
  if (!inRound || batch_ == 1) {
    keep(id, ns, share);
    return;
  }
  std::vector<double>& batch = arm(id).batch;
  batch.push_back(ns);
  if (batch.size() < batch_) return;
  // The clock may tick more coarsely than the calls differ, which a median would hide.
  std::ranges::sort(batch);
  const std::size_t kept = batch.size() - batch.size() / 4;
  const double mean = std::accumulate(batch.data(), batch.data() + kept, 0.0) / double(kept);
  batch.clear();
  keep(id, mean, 1);
}

void Tournament::keep(VariantId id, double ns, double share) {
  Arm& timed = arm(id);
  if (timed.onlyWarmUp) timed.times.clear();
  timed.onlyWarmUp = timed.samples++ == 0 && ns * share < longestWarmUpNs;
  if (timed.times.size() == 2 * maxDuelSamples)
    timed.times.erase(timed.times.begin(), timed.times.begin() + maxDuelSamples);
  timed.times.push_back(ns);
  timed.estimate.reset();
  if (challenger_ == id && !timed.onlyWarmUp) ++duelSamples_;
}

std::optional<Decision> Tournament::judge() {
  if (!challenger_ || duelSamples_ == 0) return std::nullopt;
  const Arm& holder = arms_[incumbent_];
  if (holder.times.empty() || holder.onlyWarmUp) return std::nullopt;
  const auto theirs =
      last(holder.times, std::max(duelSamples_, batch_ > 1 ? 0 : minIncumbentSamples));
  const auto ours = last(arms_[*challenger_].times, duelSamples_);
  Gain gain = compareTimes(theirs, ours);
  noteGain(gain.value);
  if (incumbent_ == 0) gain.value -= std::log1p(dispatchNs_ / estimateMedian(ours).median);
  if (challenger_ == 0U) gain.value += std::log1p(dispatchNs_ / estimateMedian(theirs).median);

  const Finding finding = judgeGain(gain, std::min(theirs.size(), ours.size()));
  if (finding == Finding::Faster) return endDuel(true);
  const bool oneOddCall =
      ours.size() == 1 && gain.value > -std::log(2) && duelNs_ < longestWarmUpNs;
  // The original needs no margin, since the program must not get slower.
  const bool originalLeads = challenger_ == 0U && gain.value > 0;
  if (finding == Finding::NotWorthwhile && !oneOddCall) return endDuel(originalLeads);
  if (duelSamples_ >= maxDuelSamples)
    return endDuel(originalLeads || gain.value - 2 * gain.standardError > smallestGain);
  return std::nullopt;
}

void Tournament::noteGain(double gain) {
  std::optional<double>& holder = arms_[incumbent_].logSpeed;
  if (!holder) {
    // It was installed without a duel, so it starts a new chain.
    for (Arm& each : arms_) each.logSpeed.reset();
    holder = 0;
  }
  arms_[challenger_.value_or(0)].logSpeed = holder.value_or(0) + gain;
}

std::optional<double> Tournament::speedup(VariantId id) const {
  if (id >= arms_.size()) return std::nullopt;
  const std::optional<double> own = arms_[id].logSpeed;
  const std::optional<double> original = arms_[0].logSpeed;
  return own && original ? std::optional(std::exp(*own - *original)) : std::nullopt;
}

Decision Tournament::endDuel(bool challengerWon) {
  const VariantId challenger = challenger_.value_or(0);
  const VariantId holder = incumbent_;
  challenger_.reset();
  if (!challengerWon) {
    arms_[challenger].standing = Standing::Lost;
    return {holder, challenger, false};
  }
  install(challenger);
  return {challenger, holder, true};
}

std::optional<VariantId> Tournament::firstFresh() const {
  const auto found = std::ranges::find(arms_, Standing::Fresh, &Arm::standing);
  if (found == arms_.end()) return std::nullopt;
  return found - arms_.begin();
}

bool Tournament::duelIsClose() const {
  return challenger_ && duelSamples_ >= 3 && duelNs_ > quickDuelNs;
}

bool Tournament::shouldPostpone() const { return duelIsClose() && firstFresh(); }

std::optional<VariantId> Tournament::nextChallenger() const {
  if (challenger_ && !shouldPostpone()) return challenger_;
  if (const auto fresh = firstFresh()) return fresh;
  std::optional<VariantId> best;
  const auto timeOf = [&](VariantId id) {
    return estimate(id).value_or(Estimate{.median = HUGE_VAL}).median;
  };
  for (VariantId id = 0; id < arms_.size(); ++id)
    if (arms_[id].standing == Standing::Postponed && (!best || timeOf(id) < timeOf(*best)))
      best = id;
  return best;
}

void Tournament::openDuel(VariantId id) {
  if (challenger_) arms_[*challenger_].standing = Standing::Postponed;
  challenger_ = id;
  arms_[id].standing = Standing::Duelling;
  duelSamples_ = duelRounds_ = 0;
  duelNs_ = 0;
  const double ns = estimate(incumbent_).value_or(Estimate{.median = shortestTurnNs}).median;
  batch_ = static_cast<std::uint32_t>(std::clamp(shortestTurnNs / ns, 1.0, maxBatch));
  for (Arm& each : arms_) each.batch.clear();
}

Round Tournament::startRound() {
  const VariantId id = nextChallenger().value_or(0);
  if (challenger_ != id) openDuel(id);
  Round round{.challenger = id, .batch = batch_};
  const Arm& holder = arms_[incumbent_];
  const bool holderKnown = !holder.times.empty() && !holder.onlyWarmUp;
  // The incumbent's recent calls are enough to settle a lopsided duel.
  if (duelRounds_++ < 2 && duelSamples_ == 0 && holderKnown && batch_ == 1) {
    round.turns = 1;
    round.pattern = 1;
    return round;
  }
  const double turnNs = batch_ * estimate(incumbent_).value_or(Estimate{.median = HUGE_VAL}).median;
  const double pairs = std::min(longestRoundNs / (2 * turnNs), 1 + double(duelSamples_) / 2);
  round.turns = 2 * static_cast<std::uint32_t>(std::clamp(pairs, 1.0, 16.0));
  // A fixed order would fall in step with a program whose calls alternate between two kinds.
  for (std::uint32_t turn = 0; turn < round.turns; turn += 2)
    round.pattern |= std::uint64_t{1} << (turn + (random_() >> 8) % 2);
  return round;
}

bool Tournament::drifted() {
  const Arm& holder = arms_[incumbent_];
  if (holder.times.size() < driftWindow) return false;
  if (settledNs_ > 0 && holder.samples < nextDriftCheck_) return false;
  nextDriftCheck_ = holder.samples + driftWindow;
  const double ns = estimateMedian(last(holder.times, driftWindow)).median;
  if (settledNs_ == 0) settledNs_ = ns;
  const bool moved = std::abs(std::log(ns / settledNs_)) > std::log(driftRatio);
  driftedChecks_ = moved ? driftedChecks_ + 1 : 0;
  if (driftedChecks_ < driftPatience_) return false;
  // A program that keeps changing pace must not keep the search open.
  driftPatience_ = std::min(2 * driftPatience_, 1024U);
  return true;
}

void Tournament::reopen(const std::vector<VariantId>& recalled) {
  std::vector<double>& times = arms_[incumbent_].times;
  times.erase(times.begin(), times.end() - std::ssize(last(times, driftWindow)));
  arms_[incumbent_].estimate.reset();
  for (const VariantId id : recalled) recall(id);
  settledNs_ = 0;
  driftedChecks_ = 0;
}

Standing Tournament::standing(VariantId id) const {
  return id < arms_.size() ? arms_[id].standing : Standing::Idle;
}

std::size_t Tournament::countOf(Standing standing) const {
  return std::ranges::count(arms_, standing, &Arm::standing);
}

std::uint64_t Tournament::sampleCount(VariantId id) const {
  return id < arms_.size() ? arms_[id].samples : 0;
}

std::optional<Estimate> Tournament::estimate(VariantId id) const {
  if (id >= arms_.size() || arms_[id].times.empty()) return std::nullopt;
  const Arm& timed = arms_[id];
  if (!timed.estimate) timed.estimate = estimateMedian(last(timed.times, 64));
  return timed.estimate;
}

} // namespace loopswap::tune
