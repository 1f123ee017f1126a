#include "tools/tuner/deep_search.h"

#include "runtime/tune/comparison.h"
#include "runtime/tune/statistics.h"
#include "tools/tuner/region_code.h"
#include "tools/tuner/signals.h"

#include <xxhash.h>

#include <algorithm>
#include <cmath>

namespace loopswap::tuner {
namespace {

using protocol::originalSchedule;

/// The share of a shape's budget that goes to new variants. The rest is for the final.
constexpr double searchShare = 0.85;
/// The share for ranking one variant, so that even with long calls many variants are tried.
constexpr double rankingShare = 1.0 / 200;
/// The original's time is the baseline of every result, so it gets more.
constexpr double originalShare = 4 * rankingShare;
/// Fewer samples cannot outvote a disturbed one, so these are taken even beyond a share.
constexpr std::size_t leastSamples = 3;

/// The original may take this much longer than the budget, or than `originalLimitFactor` times all
/// its calls in the application. It is then taken never to end.
constexpr double originalSlackNs = 10e9;
constexpr double originalLimitFactor = 10;
/// A variant's first call is cold, so it is stopped only at this many times the incumbent's time,
/// and never before `leastLimitNs`.
constexpr double limitFactor = 4;
constexpr double leastLimitNs = 50e6;
/// Noise cannot explain a time of this many times the best, so no comparison is needed.
constexpr double clearlySlower = 2;

constexpr std::size_t mostFinalists = 8;
/// The ranking is rough, so any variant within this factor of the best may yet be the fastest.
constexpr double finalistFactor = 1.25;
/// A clearly slower original is a finalist only if it takes under this share of the final's time
/// before it can be dropped.
constexpr double slowOriginalShare = 0.25;
/// The others' times are raised to this factor over the time of the final's winner.
constexpr double behindWinner = 1.001;

/// Stored times were taken under other conditions, so this many of the best are timed again.
constexpr std::size_t retimedCount = 4;
/// With fewer results than this, live tuning is left to go on.
constexpr std::size_t substantialSearch = 24;

double medianOf(const std::vector<double>& times) { return tune::estimateMedian(times).median; }

bool isFaster(const LinkedVariant& a, const LinkedVariant& b) { return a.ns < b.ns; }

} // namespace

DeepSearch::DeepSearch(SearchContext& context, const CapturedCall& call, double seconds)
    : context_(context), capture_(call.capture), start_(context.host.now()),
      budgetNs_(1e9 * seconds), storeEntry_(context.store, capture_.entry),
      harness_(capture_, call.data(), context.host) {
  context.worker.open(capture_.entry);
}

double DeepSearch::elapsedNs() const { return static_cast<double>(context_.host.now() - start_); }

bool DeepSearch::mayContinue(double shareOfBudget) const {
  return !stopRequested && elapsedNs() < shareOfBudget * budgetNs_;
}

SearchStatus DeepSearch::run() {
  measureOriginal();
  bool exhausted = false;
  // However short the budget, one batch is tried.
  do {
    std::vector<std::string> batch = readStore();
    if (batch.empty()) batch = claimNextSchedules();
    exhausted = batch.empty() && !stopRequested;
    tryAll(batch);
    writeStore(false);
  } while (!exhausted && mayContinue(searchShare));
  runFinal();
  writeStore(exhausted || (!stopRequested && tried_ + inherited_ >= substantialSearch));
  return status();
}

/// Gives schedules that neither this search nor another rank has tried, or none if there are no
/// more.
std::vector<std::string> DeepSearch::claimNextSchedules() {
  for (;;) {
    std::vector<std::string> batch = trials_.takeBatch(context_.worker.propose(trials_.all()));
    if (batch.empty()) return batch;
    std::erase_if(batch, [&](const std::string& schedule) { return !storeEntry_.claim(schedule); });
    if (!batch.empty()) return batch;
  }
}

void DeepSearch::measureOriginal() {
  const store::Entry& entry = capture_.entry;
  original_.emplace(protocol::CompiledVariant{.candidate = entry.description.original,
                                              .object = compileUnchanged(entry.request.bitcode),
                                              .loops = entry.description.originalLoops},
                    context_.linker);
  original_->compiled.candidate.schedule = originalSchedule;
  harness_.learnFrom(*original_,
                     originalSlackNs + std::max(budgetNs_, originalLimitFactor * capture_.totalNs));
  std::vector<double> times{original_->ns};
  while (times.size() < tune::replayRankingRules.maxSamples &&
         original_->ns * static_cast<double>(times.size()) < originalShare * budgetNs_)
    times.push_back(harness_.time(*original_));
  original_->ns = medianOf(times);
  trials_.record(originalSchedule, original_->ns);
  context_.progress.show(status());
}

// Nothing is timed while the worker compiles, since they would share caches and memory.
void DeepSearch::tryAll(const std::vector<std::string>& schedules) {
  std::vector<protocol::Reply> replies = context_.worker.compile(schedules);
  for (std::size_t index = 0; index < replies.size(); ++index) {
    if (stopRequested || (!mayContinue(1) && !fastest_.empty())) return;
    attempted_.insert(schedules[index]);
    std::optional<protocol::CompiledVariant>& compiled = replies[index].variant;
    if (!compiled) continue;
    // The planner knows its proposals by their text.
    compiled->candidate.schedule = schedules[index];
    if (objectHashes_.insert(XXH3_64bits(compiled->object.data(), compiled->object.size())).second)
      tryOne(std::move(*compiled));
    context_.progress.show(status());
  }
}

void DeepSearch::tryOne(protocol::CompiledVariant compiled) {
  // A variant cannot be moved, so it is made in a list from which it can be spliced.
  std::list<LinkedVariant> added;
  LinkedVariant& variant = added.emplace_back(std::move(compiled), context_.linker);
  const double bestNs = fastest_.empty() ? original_->ns : fastest_.front().ns;
  const CheckResult checked = harness_.check(variant, std::max(limitFactor * bestNs, leastLimitNs));
  if (stopRequested) return;
  ++tried_;
  if (checked == CheckResult::Wrong) {
    context_.progress.say("warning: " + titleOf(capture_.entry) + ": the schedule '" +
                          variant.schedule() +
                          "' gave other results than the original and will not be used");
    trials_.record(variant.schedule(), 0);
    return;
  }
  if (checked == CheckResult::Right) rank(variant);
  trials_.record(variant.schedule(), variant.ns);
  if (checked != CheckResult::Right) return;
  fastest_.merge(added, isFaster);
  if (fastest_.size() > mostFinalists) fastest_.pop_back();
}

/// Sets the challenger's time. The machine's speed drifts, so that is the incumbent's time scaled
/// by how the two compare when they take turns.
void DeepSearch::rank(LinkedVariant& challenger) {
  if (challenger.ns < tune::longestWarmUpNs) challenger.ns = harness_.time(challenger);
  if (fastest_.empty() || challenger.ns > clearlySlower * fastest_.front().ns) return;
  LinkedVariant& incumbent = fastest_.front();
  std::vector<double> incumbentTimes;
  std::vector<double> challengerTimes;
  const double endNs = elapsedNs() + rankingShare * budgetNs_;
  const auto hasTime = [&] {
    return !stopRequested && (elapsedNs() < endNs ||
                              (challengerTimes.size() < leastSamples && mayContinue(searchShare)));
  };
  tune::Judgement judgement;
  do {
    incumbentTimes.push_back(harness_.time(incumbent));
    challengerTimes.push_back(harness_.time(challenger));
    judgement = tune::judge({incumbentTimes, challengerTimes}, tune::replayRankingRules);
  } while (judgement.finding == tune::Finding::Undecided && hasTime());
  challenger.ns = incumbent.ns * std::exp(-judgement.gain);
}

/// Gives none if there is no time for a final.
std::list<DeepSearch::Finalist> DeepSearch::chooseFinalists() {
  std::list<Finalist> finalists;
  const double bestNs = std::min(fastest_.front().ns, original_->ns);
  const double finalNs = std::max(budgetNs_ - elapsedNs(), (1 - searchShare) * budgetNs_);
  for (LinkedVariant& variant : fastest_)
    if (variant.ns < finalistFactor * bestNs) finalists.push_back({&variant});
  // Even a slow original takes part if it can, so that the speed-up is of times taken together.
  if (original_->ns < clearlySlower * bestNs ||
      tune::replayFinalRules.minSamples * original_->ns < slowOriginalShare * finalNs)
    finalists.push_back({&*original_});
  if (leastSamples * bestNs * static_cast<double>(finalists.size()) > finalNs) finalists.clear();
  return finalists;
}

/// Each finalist runs once in a round, and those that lose against the best so far are dropped.
void DeepSearch::runFinal() {
  if (fastest_.empty() || stopRequested) return;
  std::list<Finalist> finalists = chooseFinalists();
  if (finalists.empty()) return;
  const auto bestFinalist = [&]() -> const Finalist& {
    return *std::ranges::min_element(finalists, {},
                                     [](const Finalist& each) { return each.variant->ns; });
  };
  const auto goesOn = [&](std::size_t round) {
    return round <= leastSamples ||
           (round <= tune::replayFinalRules.maxSamples && finalists.size() > 1 && mayContinue(1));
  };
  for (std::size_t round = 1; goesOn(round); ++round) {
    for (Finalist& each : finalists) {
      each.times.push_back(harness_.time(*each.variant));
      each.variant->ns = medianOf(each.times);
    }
    const Finalist& best = bestFinalist();
    finalists.remove_if([&](const Finalist& each) {
      return &each != &best &&
             tune::judge({best.times, each.times}, tune::replayFinalRules).finding ==
                 tune::Finding::ChallengerLoses;
    });
    context_.progress.show(status());
  }
  // Only times from the same rounds can be compared, so none that left may pass the best.
  const LinkedVariant* best = bestFinalist().variant;
  const auto recordBehindBest = [&](LinkedVariant& variant) {
    if (&variant != best) variant.ns = std::max(variant.ns, best->ns * behindWinner);
    trials_.record(variant.schedule(), variant.ns);
  };
  std::ranges::for_each(fastest_, recordBehindBest);
  recordBehindBest(*original_);
  fastest_.sort(isFaster);
}

/// A variant must beat the application's own code, which may know more than its copy here does. A
/// longer time there is not taken: it can come from cold caches, which a variant would meet too.
double DeepSearch::originalNs() const {
  return capture_.typicalNs > 0 ? std::min(capture_.typicalNs, original_->ns) : original_->ns;
}

const LinkedVariant& DeepSearch::winner() const {
  if (fastest_.empty()) return *original_;
  const double baselineNs = originalNs();
  const tune::Comparison comparison{.incumbent = {&baselineNs, 1},
                                    .challenger = {&fastest_.front().ns, 1},
                                    .original = tune::Original::Incumbent,
                                    .dispatchNs = harness_.dispatchNs()};
  const tune::Finding finding = tune::judge(comparison, tune::replayWinnerRules).finding;
  return finding == tune::Finding::ChallengerWins ? fastest_.front() : *original_;
}

SearchStatus DeepSearch::status() const {
  const LinkedVariant& best = winner();
  return {best.schedule(), originalNs(), &best == &*original_ ? originalNs() : best.ns, tried_,
          inherited_};
}

/// Takes in what earlier runs and other ranks have found, and gives those of their schedules that
/// must be timed here. The stored winner is the first, if it is among them.
std::vector<std::string> DeepSearch::readStore() {
  std::optional<store::Entry> stored = storeEntry_.read();
  const bool isFirstRead = !earlierNs_;
  if (isFirstRead) earlierNs_ = stored ? stored->tunedNs : 0;
  if (!stored || !stored->described) return {};
  wasSettled_ |= stored->settled;
  std::vector<std::string> toRetime;
  const auto retime = [&](const std::string& schedule) {
    if (schedule != originalSchedule && !attempted_.contains(schedule) &&
        std::ranges::count(toRetime, schedule) == 0)
      toRetime.push_back(schedule);
  };
  retime(stored->winner.candidate.schedule);
  std::ranges::sort(stored->measurements, {}, &protocol::Measurement::medianNs);
  std::set<std::string> timed;
  for (const protocol::Measurement& own : trials_.measurements()) timed.insert(own.schedule);
  for (const protocol::Measurement& measurement : stored->measurements) {
    if (measurement.medianNs <= 0 || !timed.insert(measurement.schedule).second) continue;
    if (isFirstRead && toRetime.size() < retimedCount) retime(measurement.schedule);
    trials_.record(measurement.schedule, measurement.medianNs);
    ++inherited_;
  }
  return toRetime;
}

void DeepSearch::writeStore(bool finished) {
  // A stored winner is replaced only by a search that has timed it.
  if (const std::vector<std::string> untimed = readStore(); !untimed.empty()) {
    tryAll(untimed);
    if (!attempted_.contains(untimed.front())) return;
  }
  if (tried_ == 0 && !finished) return;
  store::Entry entry = capture_.entry;
  const SearchStatus now = status();
  entry.winner = winner().compiled;
  if (now.schedule == originalSchedule) entry.winner.object.clear();
  entry.originalNs = now.originalNs;
  entry.winnerNs = now.bestNs;
  trials_.record(originalSchedule, now.originalNs);
  entry.measurements = trials_.measurements();
  if (capture_.calls > 0)
    entry.savingNs = static_cast<double>(capture_.calls) * (now.originalNs - now.bestNs);
  entry.settled = finished || wasSettled_;
  entry.tunedNs = earlierNs_.value_or(0) + elapsedNs();
  storeEntry_.write(entry);
}

} // namespace loopswap::tuner
