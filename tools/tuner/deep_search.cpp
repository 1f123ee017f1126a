#include "tools/tuner/deep_search.h"

#include "runtime/tune/comparison.h"

#include <xxhash.h>

#include <algorithm>
#include <future>

namespace loopswap::tuner {
namespace {

using protocol::originalSchedule;

/// A variant's first call is cold, so it is stopped only at this many times the incumbent's time,
/// and never before `leastLimitNs`.
constexpr double limitFactor = 4;
constexpr double leastLimitNs = 50e6;
/// A variant that the end of a turn stopped has lost if it had run this many times the incumbent's
/// time. Otherwise it is tried again.
constexpr double lostFactor = 2;

/// Stored times were taken under other conditions, so this many of the best are timed again.
constexpr std::size_t retimedCount = 4;
/// With fewer results than this, live tuning is left to go on.
constexpr std::size_t substantialSearch = 24;

} // namespace

DeepSearch::DeepSearch(SearchContext& context, const CapturedCall& call)
    : context_(context), call_(call), capture_(call.capture),
      storeEntry_(context.store, capture_.entry) {}

TurnReport DeepSearch::take(const ShapeTurn& turn) {
  const TimeLimit limit(turn.limitNs);
  TurnReport report;
  if (turn.isFinal) {
    worker_.reset();
    loadData(limit);
    if (openHarness(turn, limit))
      ranking_->runFinal(*harness_, limit, [&] { context_.progress.showUnsettled(status()); });
  } else {
    search(turn, limit, report);
  }
  spentNs_ += limit.elapsedNs();
  if (tried_ == 0) return report;
  writeStore(false);
  const SearchStatus now = status();
  context_.progress.show(now);
  report.ratio = now.bestNs / now.originalNs;
  report.finalNs = ranking_->shortestFinalNs();
  return report;
}

/// Goes on until a variant has been timed, since a whole batch may be refused or known already.
void DeepSearch::search(const ShapeTurn& turn, const TimeLimit& limit, TurnReport& report) {
  const std::size_t triedBefore = tried_;
  const bool opens = !harnessHasLearned_;
  const bool compiles = toTry_.empty();
  // The data is loaded while the worker plans. Nothing is timed meanwhile, since they would share
  // caches and memory.
  std::future<void> loading = std::async(std::launch::async, [&] { loadData(limit); });
  compileBatch(limit);
  const double compiledAtNs = limit.elapsedNs();
  loading.get();
  if (compiles && !toTry_.empty() && limit.hasPassed() && harness_) {
    report.ending = TurnReport::Ending::Compiled;
    return;
  }
  const bool canReplay = (exhausted_ || !toTry_.empty()) && openHarness(turn, limit);
  if (opens && canReplay) report.openingNs = limit.elapsedNs() - compiledAtNs;
  while (canReplay) {
    tryCompiled(turn, limit);
    if (tried_ > triedBefore || exhausted_ || !toTry_.empty() || limit.hasPassed()) break;
    compileBatch(limit);
  }
  report.timedAVariant = tried_ > triedBefore;
  if (exhausted_ && canReplay) {
    report.ending = TurnReport::Ending::Exhausted;
    worker_.reset();
  } else if (!report.timedAVariant) {
    report.ending = TurnReport::Ending::OutOfTime;
  }
}

void DeepSearch::keepSuspended() {
  if (worker_) worker_->keepSuspended();
}

void DeepSearch::close() {
  worker_.reset();
  harness_.reset();
  harnessHasLearned_ = false;
}

std::optional<SearchStatus> DeepSearch::finish() {
  if (tried_ == 0 && !(exhausted_ && ranking_ && ranking_->original().ns > 0)) return std::nullopt;
  if (exhausted_ || (!stopRequested && tried_ + inherited_ >= substantialSearch)) writeStore(true);
  return status();
}

/// Touches only `originalObject_` and `harness_`, so that it can run beside `compileBatch`.
void DeepSearch::loadData(const TimeLimit& limit) {
  if (originalObject_.empty()) {
    context_.originalCompiler.open(capture_.entry);
    std::optional<protocol::Reply> reply =
        context_.originalCompiler.compile({originalSchedule}, limit).front();
    if (!reply) return;
    if (!reply->variant)
      throw std::runtime_error("its original cannot be compiled: " + reply->reason.text);
    originalObject_ = std::move(reply->variant->object);
  }
  if (!harness_) harness_.emplace(capture_, call_.data(), context_.host);
}

/// Has the harness learn the right results from the original. False if time ran out.
bool DeepSearch::openHarness(const ShapeTurn& turn, const TimeLimit& limit) {
  if (harnessHasLearned_) return true;
  if (!harness_ || limit.hasPassed()) {
    whyUnfinished_ = "compiling it and loading its data took too long for the budget";
    return false;
  }
  if (!ranking_) {
    const protocol::ShapeDescription& description = capture_.entry.description;
    protocol::CompiledVariant original{.candidate = description.original,
                                       .object = originalObject_,
                                       .loops = description.originalLoops};
    original.candidate.schedule = originalSchedule;
    ranking_.emplace(std::move(original), context_.linker);
    dispatchNs_ = harness_->dispatchNs();
  }
  LinkedVariant& original = ranking_->original();
  const double rankedNs = original.ns;
  harnessHasLearned_ = harness_->learnFrom(original, std::max(limit.leftNs(), leastLimitNs));
  // The variants' times are relative to the time that the original had.
  if (rankedNs > 0 || !harnessHasLearned_) original.ns = rankedNs;
  if (!harnessHasLearned_) {
    harness_.reset();
    whyUnfinished_ = "one call takes too long for the budget";
  } else if (rankedNs == 0) {
    ranking_->timeOriginal(*harness_, turn.shareNs, limit);
    trials_.record(originalSchedule, original.ns);
  }
  return harnessHasLearned_;
}

/// Leaves a variant in `toTry_`, unless there are no more schedules or time runs out.
void DeepSearch::compileBatch(const TimeLimit& limit) {
  if (!worker_) worker_.emplace(context_.worker).open(capture_.entry);
  while (toTry_.empty() && !exhausted_ && !limit.hasPassed()) {
    whyUnfinished_ = "planning it took too long for the budget";
    readStore();
    if (toCompile_.empty()) claimNextSchedules(limit);
    if (toCompile_.empty()) continue;
    whyUnfinished_ = "compiling its variants took too long for the budget";
    std::vector<std::optional<protocol::Reply>> replies = worker_->compile(toCompile_, limit);
    // A schedule that is slower to compile than the rest of its batch is given up.
    if (std::ranges::none_of(replies, [](const auto& reply) { return reply.has_value(); })) return;
    for (std::size_t index = 0; index < replies.size(); ++index) {
      std::optional<protocol::Reply>& reply = replies[index];
      if (!reply) continue;
      std::optional<protocol::CompiledVariant>& variant = reply->variant;
      if (variant &&
          objectHashes_.insert(XXH3_64bits(variant->object.data(), variant->object.size()))
              .second) {
        // The planner knows its proposals by their text.
        variant->candidate.schedule = toCompile_[index];
        toTry_.push_back(std::move(*variant));
      } else {
        attempted_.insert(toCompile_[index]);
      }
    }
    toCompile_.clear();
  }
}

/// Queues those of the planner's next schedules that no other rank has taken.
void DeepSearch::claimNextSchedules(const TimeLimit& limit) {
  auto candidates = worker_->propose(trials_.all(), limit);
  // A new worker first looks only at the likeliest schedules, and these may all have been tried.
  if (candidates && candidates->empty()) candidates = worker_->propose(trials_.all(), limit);
  if (!candidates) return;
  const std::vector<std::string> batch = trials_.takeBatch(*candidates);
  exhausted_ = batch.empty();
  for (const std::string& schedule : batch)
    if (storeEntry_.claim(schedule) && queued_.insert(schedule).second)
      toCompile_.push_back(schedule);
}

void DeepSearch::tryCompiled(const ShapeTurn& turn, const TimeLimit& limit) {
  while (!toTry_.empty() && !limit.hasPassed()) {
    whyUnfinished_ = "one call takes too long for the budget";
    if (!tryOne(toTry_.front(), turn, limit)) return;
    attempted_.insert(toTry_.front().candidate.schedule);
    toTry_.pop_front();
    ++tried_;
    context_.progress.show(status());
    if (limit.elapsedNs() + ranking_->bestNs() > turn.targetNs) return;
  }
}

/// False if time ran out before anything was learned of the variant.
bool DeepSearch::tryOne(const protocol::CompiledVariant& compiled, const ShapeTurn& turn,
                        const TimeLimit& limit) {
  // A variant cannot be moved, so it is made in a list from which it can be spliced.
  std::list<LinkedVariant> added;
  LinkedVariant& variant = added.emplace_back(compiled, context_.linker);
  const std::string& schedule = compiled.candidate.schedule;
  const double bestNs = ranking_->bestNs();
  const double limitNs = std::max(std::min(limitFactor * bestNs, limit.leftNs()), leastLimitNs);
  const CheckResult checked = harness_->check(variant, limitNs);
  if (stopRequested) return false;
  switch (checked) {
  case CheckResult::Right:
    trials_.record(schedule, ranking_->rank(std::move(added), *harness_, turn.shareNs, limit));
    // A new best can change the times of the others.
    for (const LinkedVariant& ranked : ranking_->fastest())
      trials_.record(ranked.schedule(), ranked.ns);
    break;
  case CheckResult::TooSlow:
    if (limitNs < lostFactor * bestNs) return false;
    trials_.record(schedule, variant.ns);
    break;
  case CheckResult::Wrong:
    context_.progress.say("warning: " + titleOf(capture_.entry) + ": the schedule '" + schedule +
                          "' gave other results than the original and will not be used");
    trials_.record(schedule, 0);
    break;
  }
  return true;
}

/// A variant must beat the application's own code, which may know more than its copy here does. A
/// longer time there is not taken: it can come from cold caches, which a variant would meet too.
double DeepSearch::originalNs() const {
  const double replayedNs = ranking_->original().ns;
  return capture_.typicalNs > 0 ? std::min(capture_.typicalNs, replayedNs) : replayedNs;
}

const LinkedVariant& DeepSearch::winner() const {
  const std::list<LinkedVariant>& fastest = ranking_->fastest();
  if (fastest.empty()) return ranking_->original();
  const double baselineNs = originalNs();
  const tune::Comparison comparison{.incumbent = {&baselineNs, 1},
                                    .challenger = {&fastest.front().ns, 1},
                                    .original = tune::Original::Incumbent,
                                    .dispatchNs = dispatchNs_};
  const tune::Finding finding = tune::judge(comparison, tune::replayWinnerRules).finding;
  return finding == tune::Finding::ChallengerWins ? fastest.front() : ranking_->original();
}

SearchStatus DeepSearch::status() const {
  const LinkedVariant& best = winner();
  return {best.schedule(), originalNs(), &best == &ranking_->original() ? originalNs() : best.ns,
          tried_, inherited_};
}

/// Takes in what earlier runs and other ranks have found, and queues those of their schedules that
/// must be timed here, the stored winner first. Gives the stored entry.
std::optional<store::Entry> DeepSearch::readStore() {
  std::optional<store::Entry> stored = storeEntry_.read();
  const bool isFirstRead = !earlierNs_;
  if (isFirstRead) earlierNs_ = stored ? stored->tunedNs : 0;
  if (!stored || !stored->described) return std::nullopt;
  wasSettled_ |= stored->settled;
  const auto retime = [&](const std::string& schedule) {
    if (schedule != originalSchedule && queued_.insert(schedule).second)
      toCompile_.push_back(schedule);
  };
  retime(stored->winner.candidate.schedule);
  std::ranges::sort(stored->measurements, {}, &protocol::Measurement::medianNs);
  std::set<std::string> timed{originalSchedule};
  for (const protocol::Measurement& own : trials_.measurements()) timed.insert(own.schedule);
  for (const protocol::Measurement& measurement : stored->measurements) {
    if (measurement.medianNs <= 0 || !timed.insert(measurement.schedule).second) continue;
    if (isFirstRead && toCompile_.size() < retimedCount) retime(measurement.schedule);
    trials_.record(measurement.schedule, measurement.medianNs);
    ++inherited_;
  }
  return stored;
}

void DeepSearch::writeStore(bool finished) {
  std::optional<store::Entry> stored = readStore();
  const SearchStatus now = status();
  for (const LinkedVariant& variant : ranking_->fastest())
    trials_.record(variant.schedule(), variant.ns);
  trials_.record(originalSchedule, now.originalNs);

  // A stored winner is replaced only by a search that has timed it.
  const bool keepsWinner = stored && stored->winner.candidate.schedule != originalSchedule &&
                           !attempted_.contains(stored->winner.candidate.schedule);
  store::Entry entry = keepsWinner ? std::move(*stored) : store::Entry(capture_.entry);
  if (!keepsWinner) {
    entry.winner = winner().compiled;
    if (now.schedule == originalSchedule) entry.winner.object.clear();
    entry.originalNs = now.originalNs;
    entry.winnerNs = now.bestNs;
    if (capture_.calls > 0)
      entry.savingNs = static_cast<double>(capture_.calls) * (now.originalNs - now.bestNs);
    entry.settled = finished || wasSettled_;
  }
  entry.measurements = trials_.measurements();
  entry.tunedNs = earlierNs_.value_or(0) + spentNs_;
  storeEntry_.write(entry);
}

} // namespace loopswap::tuner
