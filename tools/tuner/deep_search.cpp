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

/// Of a shape's budget. The rest is for the final.
constexpr double searchShare = 0.85;
constexpr double duelShare = 1.0 / 200;
constexpr std::size_t mostPairs = 16;
constexpr std::size_t finalists = 8;
/// A finalist is within this factor of the best.
constexpr double contending = 1.25;
constexpr std::size_t leastRounds = 3;
constexpr std::size_t firstRounds = 8;
constexpr std::size_t mostRounds = 400;
/// Stored times were taken under other conditions, so this many of the best are timed again.
constexpr std::size_t retimed = 4;
/// With fewer results than this, live tuning is left to go on.
constexpr std::size_t substantialSearch = 24;
/// A first call, cold as it is, that takes this many times the champion's is not waited for.
constexpr double patience = 4;
constexpr double leastPatienceNs = 50e6;
constexpr double leastGain = 1.02;
constexpr double coldCallNs = 20e6;

double medianOf(const std::vector<double>& times) { return tune::estimateMedian(times).median; }

} // namespace

DeepSearch::DeepSearch(Equipment& equipment, const CapturedCall& subject, double seconds)
    : equipment_(equipment), capture_(subject.capture), start_(equipment.host.now()),
      budgetNs_(1e9 * seconds), ledger_(equipment.store, capture_.entry),
      stage_(capture_, subject.data(), equipment.host),
      frontier_([&](auto& measurements) { return equipment.workshop.propose(measurements); }) {
  equipment.workshop.open(capture_.entry);
}

double DeepSearch::elapsedNs() const { return static_cast<double>(equipment_.host.now() - start_); }

bool DeepSearch::mayContinue(double share) const {
  return !stopRequested && elapsedNs() < share * budgetNs_;
}

Standing DeepSearch::run() {
  measureOriginal();
  bool exhausted = false;
  // However short the budget, one batch is tried.
  do {
    std::vector<std::string> batch = readLedger();
    if (batch.empty()) batch = claimNext();
    exhausted = batch.empty() && !stopRequested;
    tryAll(batch);
    save(false);
  } while (!exhausted && mayContinue(searchShare));
  holdFinal();
  save(exhausted || (!stopRequested && tried_ + inherited_ >= substantialSearch));
  return standing();
}

void DeepSearch::measureOriginal() {
  const store::Entry& entry = capture_.entry;
  original_.emplace(protocol::CompiledVariant{.candidate = entry.description.original,
                                              .object = compileUnchanged(entry.request.bitcode),
                                              .loops = entry.description.originalLoops},
                    equipment_.linker);
  original_->compiled.candidate.schedule = originalSchedule;
  stage_.learnFrom(*original_, 10e9 + std::max(budgetNs_, 10 * capture_.totalNs));
  std::vector<double> times{original_->ns};
  while (times.size() < mostPairs &&
         original_->ns * static_cast<double>(times.size()) < 4 * duelShare * budgetNs_)
    times.push_back(stage_.time(*original_));
  original_->ns = medianOf(times);
  frontier_.record(originalSchedule, original_->ns);
  equipment_.progress.show(standing());
}

/// Takes in what others have found, and gives those of their schedules that must be timed here.
std::vector<std::string> DeepSearch::readLedger() {
  std::optional<store::Entry> stored = ledger_.read();
  const bool first = earlierNs_ < 0;
  if (first) earlierNs_ = stored ? stored->tunedNs : 0;
  if (!stored || !stored->described) return {};
  wasSettled_ |= stored->settled;
  std::vector<std::string> again;
  const auto retime = [&](const std::string& schedule) {
    if (schedule != originalSchedule && !attempted_.contains(schedule) &&
        std::ranges::count(again, schedule) == 0)
      again.push_back(schedule);
  };
  retime(stored->winner.candidate.schedule);
  std::ranges::sort(stored->measurements, {}, &protocol::Measurement::medianNs);
  std::set<std::string> timed;
  for (const protocol::Measurement& own : frontier_.measurements()) timed.insert(own.schedule);
  for (const protocol::Measurement& measurement : stored->measurements) {
    if (measurement.medianNs <= 0 || !timed.insert(measurement.schedule).second) continue;
    if (first && again.size() < retimed) retime(measurement.schedule);
    frontier_.record(measurement.schedule, measurement.medianNs);
    ++inherited_;
  }
  return again;
}

std::vector<std::string> DeepSearch::claimNext() {
  for (;;) {
    std::vector<std::string> batch = frontier_.next();
    if (batch.empty()) return batch;
    std::erase_if(batch, [&](const std::string& schedule) { return !ledger_.claim(schedule); });
    if (!batch.empty()) return batch;
  }
}

// Nothing is timed while the worker compiles, since they would share caches and memory.
void DeepSearch::tryAll(const std::vector<std::string>& schedules) {
  std::vector<protocol::Reply> replies = equipment_.workshop.compile(schedules);
  for (std::size_t index = 0; index < replies.size(); ++index) {
    if (stopRequested || (!mayContinue(1) && !leaders_.empty())) return;
    attempted_.insert(schedules[index]);
    std::optional<protocol::CompiledVariant>& compiled = replies[index].variant;
    if (!compiled) continue;
    // The planner knows its proposals by their text.
    compiled->candidate.schedule = schedules[index];
    if (objects_.insert(XXH3_64bits(compiled->object.data(), compiled->object.size())).second)
      tryOne(std::move(*compiled));
    equipment_.progress.show(standing());
  }
}

void DeepSearch::tryOne(protocol::CompiledVariant compiled) {
  std::list<Runner> newcomer;
  Runner& runner = newcomer.emplace_back(std::move(compiled), equipment_.linker);
  const double bestNs = leaders_.empty() ? original_->ns : leaders_.front().ns;
  const Verdict verdict = stage_.check(runner, std::max(patience * bestNs, leastPatienceNs));
  if (stopRequested) return;
  ++tried_;
  if (verdict == Verdict::Wrong) {
    equipment_.progress.say("warning: " + titleOf(capture_.entry) + ": the schedule '" +
                            runner.schedule() +
                            "' gave other results than the original and will not be used");
    frontier_.record(runner.schedule(), 0);
    return;
  }
  if (verdict == Verdict::Right) duel(runner);
  frontier_.record(runner.schedule(), runner.ns);
  if (verdict != Verdict::Right) return;
  leaders_.merge(newcomer, [](const Runner& a, const Runner& b) { return a.ns < b.ns; });
  if (leaders_.size() > finalists) leaders_.pop_back();
}

/// The machine's speed drifts, so a time is the champion's, scaled by how the two compared.
void DeepSearch::duel(Runner& challenger) {
  const double firstNs = challenger.ns;
  if (firstNs < coldCallNs) challenger.ns = stage_.time(challenger);
  if (leaders_.empty() || challenger.ns > 2 * leaders_.front().ns) return;
  Runner& champion = leaders_.front();
  std::vector<double> theirs;
  std::vector<double> ours;
  tune::Judgement judgement;
  const double endNs = elapsedNs() + duelShare * budgetNs_;
  do {
    theirs.push_back(stage_.time(champion));
    ours.push_back(stage_.time(challenger));
    judgement = tune::judge({theirs, ours}, tune::replayRankingRules);
  } while (judgement.outcome == tune::Outcome::Undecided &&
           (elapsedNs() < endNs || (ours.size() < 3 && mayContinue(searchShare))) &&
           !stopRequested);
  challenger.ns = champion.ns * std::exp(-judgement.gain);
}

std::list<DeepSearch::Finalist> DeepSearch::chooseFinalists() {
  std::list<Finalist> field;
  const double bestNs = std::min(leaders_.front().ns, original_->ns);
  const double timeNs = std::max(budgetNs_ - elapsedNs(), (1 - searchShare) * budgetNs_);
  for (Runner& runner : leaders_)
    if (runner.ns < contending * bestNs) field.push_back({&runner});
  // Even a slow original takes part if it can, so that the speed-up is of times taken together.
  if (original_->ns < 2 * bestNs || 4 * firstRounds * original_->ns < timeNs)
    field.push_back({&*original_});
  if (leastRounds * bestNs * static_cast<double>(field.size()) > timeNs) field.clear();
  return field;
}

/// Rounds in which each runs once, dropping those that fall clearly behind.
void DeepSearch::holdFinal() {
  if (leaders_.empty() || stopRequested) return;
  std::list<Finalist> field = chooseFinalists();
  if (field.empty()) return;
  const auto timeOf = [](const Finalist& each) { return each.runner->ns; };
  const auto goesOn = [&](std::size_t round) {
    return round <= leastRounds || (round <= mostRounds && field.size() > 1 && mayContinue(1));
  };
  for (std::size_t round = 1; goesOn(round); ++round) {
    for (Finalist& each : field) {
      each.times.push_back(stage_.time(*each.runner));
      each.runner->ns = medianOf(each.times);
    }
    const Finalist& best = *std::ranges::min_element(field, {}, timeOf);
    field.remove_if([&](const Finalist& each) {
      return &each != &best &&
             tune::judge({best.times, each.times}, tune::replayFinalRules).outcome ==
                 tune::Outcome::ChallengerLoses;
    });
    equipment_.progress.show(standing());
  }
  // Only times from the same rounds can be compared, so none that left may pass the best.
  const Runner* best = std::ranges::min_element(field, {}, timeOf)->runner;
  const auto stayBehind = [&](Runner& runner) {
    if (&runner != best) runner.ns = std::max(runner.ns, best->ns * 1.001);
    frontier_.record(runner.schedule(), runner.ns);
  };
  std::ranges::for_each(leaders_, stayBehind);
  stayBehind(*original_);
  leaders_.sort([](const Runner& a, const Runner& b) { return a.ns < b.ns; });
}

/// A variant must beat the application's own code, which may know more than its copy here does. A
/// longer time there is not taken: it can come from cold caches, which a variant would meet too.
double DeepSearch::originalNs() const {
  return capture_.typicalNs > 0 ? std::min(capture_.typicalNs, original_->ns) : original_->ns;
}

const Runner& DeepSearch::winner() const {
  const bool beaten =
      !leaders_.empty() && (leaders_.front().ns + stage_.dispatchNs()) * leastGain < originalNs();
  return beaten ? leaders_.front() : *original_;
}

Standing DeepSearch::standing() const {
  const Runner& best = winner();
  return {best.schedule(), originalNs(), &best == &*original_ ? originalNs() : best.ns, tried_,
          inherited_};
}

void DeepSearch::save(bool finished) {
  // A stored winner is replaced only by a search that has met it.
  if (const std::vector<std::string> unmet = readLedger(); !unmet.empty()) {
    tryAll(unmet);
    if (!attempted_.contains(unmet.front())) return;
  }
  if (tried_ == 0 && !finished) return;
  store::Entry entry = capture_.entry;
  const Standing now = standing();
  entry.winner = winner().compiled;
  if (now.schedule == originalSchedule) entry.winner.object.clear();
  entry.originalNs = now.originalNs;
  entry.winnerNs = now.bestNs;
  frontier_.record(originalSchedule, now.originalNs);
  entry.measurements = frontier_.measurements();
  if (capture_.calls > 0)
    entry.savingNs = static_cast<double>(capture_.calls) * (now.originalNs - now.bestNs);
  entry.settled = finished || wasSettled_;
  entry.tunedNs = earlierNs_ + elapsedNs();
  ledger_.write(entry);
}

} // namespace loopswap::tuner
