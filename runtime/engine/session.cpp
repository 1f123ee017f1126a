#include "runtime/engine/session.h"

#include <algorithm>
#include <cmath>

namespace loopswap::engine {
namespace {

using dispatch::EventKind;
using tune::Standing;

constexpr std::size_t scheduleLimit = 96;
constexpr std::size_t patience = 18;
constexpr std::size_t keptRunnersUp = 2;

constexpr double eagerSampleNs = 200e3;
constexpr double rareSampleNs = 10e6;
constexpr std::uint64_t eagerSamples = 64;
constexpr double longestUninterruptedNs = 100e3;

constexpr double shortestPieceNs = 20e6;
constexpr double mostPieces = 32;
/// A first call may be the only one: trials may lose this share of it, and not in its last quarter.
constexpr double firstCallTrialShare = 0.08;
constexpr double firstCallTrialEnd = 0.75;

/// A worker would only compete with a shorter call, unless there is a second.
constexpr double shortCallNs = 50e6;

constexpr std::uint64_t leastCallsForRecall = 3;
constexpr double mostCallsOnPrediction = 16;
/// Two calls of the original then add 2% to the shape's time so far.
constexpr double callsPerGainForRecheck = 100;
/// A winner that has become much faster than it was has other data, for which it may not have won.
constexpr double leastTrustedScale = 0.5;

constexpr Nanoseconds roundSlackNs = 50'000'000;
constexpr Nanoseconds longestHoldNs = 2'000'000'000;

/// A stored search with fewer results is taken up again as soon as the shape is in real use.
constexpr std::size_t substantialSearch = 6;

} // namespace

Session::Session(Context& context, dispatch::Shape& shape, trace::ShapeId id,
                 const dispatch::Event& call)
    : context_(context), shape_(shape), id_(id),
      inputs_(call.inputs, call.inputs + shape.region->descriptor.inputCount),
      liveInputs_(call.inputs), work_(call.sample.work), started_(call.sample.start),
      purpose_(context.config.mode == Mode::Stress ? Purpose::Stress : Purpose::Search),
      search_(scheduleLimit, patience), variants_(context, shape, id, tournament_) {
  if (const std::uint64_t calls = shape.calls; calls > 0)
    shape.typicalNs = shape.watchedNs / static_cast<Nanoseconds>(calls);
  shape.greeted = shape.attended = shape.announced = true;
  shape.nextSampleCall = 0;
  traceShape();
  steerCallers();
}

void Session::choose(const std::string& schedule, const std::string& origin) {
  if (phase_ == Phase::Closed) return;
  purpose_ = Purpose::Chosen;
  phase_ = Phase::Searching;
  chosenSchedule_ = schedule;
  chosenOrigin_ = origin;
  chosen_.reset();
  shape_.growing = false;
  cancelRound();
}

void Session::holdCaller() {
  // A caller that came with the patience for a look at the store must now wait for a compile.
  if (Nanoseconds until = shape_.gate; until != 0 && purpose_ != Purpose::Search)
    shape_.gate.compare_exchange_strong(until, context_.host.now() + dispatch::longestWait);
  holdingCaller_ = true;
  if (!everProposed_) divide(0, 1); // Every rank that waits needs the best candidate.
  // The call's own time earns its share of the budget in advance.
  const double patienceNs = std::max<double>(0, shape_.gate - context_.host.now());
  const bool affordable = context_.budget.affordsTrials(context_.runNs() + patienceNs);
  if (settled() ||
      (purpose_ == Purpose::Search && (context_.paused || variants_.size() > 1 || !affordable)))
    releaseCaller();
}

void Session::releaseCaller() {
  holdingCaller_ = false;
  steerCallers();
  if (shape_.gate.exchange(0) != 0) context_.host.wakeCallers();
}

void Session::handle(const dispatch::Event& event) {
  switch (event.kind) {
  case EventKind::FirstCall:
    if (!holdingCaller_) releaseCaller();
    break;
  case EventKind::LongCall:
  case EventKind::WantsMore: holdCaller(); break;
  case EventKind::Hot: break;
  case EventKind::Timed: record(event); break;
  case EventKind::Unrunnable:
    ban(event.variant, "there is no memory to run it, or verify mode cannot copy its data");
    break;
  case EventKind::Mismatched: reportMismatch(event.variant); break;
  case EventKind::Verified:
    ++context_.verifiedCount;
    std::erase(unverified_, event.variant);
    if (!unverified_.empty()) shape_.unverified = variants_[unverified_.front()].variant;
    admit(event.variant);
    break;
  }
}

void Session::record(const dispatch::Event& event) {
  const dispatch::Sample& sample = event.sample;
  const double scale = (work_ > 0 && sample.work > 0 ? work_ / sample.work : 1) / sample.share;
  const double ns = std::max(1.0, static_cast<double>(sample.ns)) * scale;
  const VariantId incumbent = tournament_.incumbent();
  if (sample.inRound && event.variant != incumbent && variants_.medianNs(incumbent) > 0)
    totals_.trialNs += std::max(0.0, ns - variants_.medianNs(incumbent)) / scale;
  if (event.variant == 0 || !context_.competedSince(sample.start) ||
      variants_.medianNs(event.variant) == 0)
    tournament_.record(event.variant, ns, sample.inRound, sample.share);
  VariantRecord& member = variants_[event.variant];
  if (sample.share < 1) {
    ++member.pieces;
    member.pieceCalls += sample.share;
  }
  if (sample.inRound) member.roundCalls += sample.share;
  // Time off the processor is not taken out of a short call's, and a few such calls would swamp
  // all.
  const bool isShort = shape_.typicalNs > 0 && shape_.typicalNs < dispatch::shortestClockedNs;
  const double realNs = (isShort ? std::min(ns, longestUninterruptedNs) : ns) / scale;
  member.allCalls.add(realNs, sample.share,
                      sample.inRound ? 1 : static_cast<double>(shape_.samplePeriod));
  if (sample.inRound && shape_.batch > 1) member.batchedCalls.add(realNs, sample.share, 1);
  context_.callingThreads[shape_.region].note(sample);
  roundSamplesDue_ -= sample.inRound;
  samplesSinceRound_ = sample.inRound ? 0 : samplesSinceRound_ + 1;

  trace::Sample traced{event.variant, sample.start, sample.call, ns, sample.thread};
  if (sample.counted) {
    dispatch::Counts counts = sample.counts;
    for (double& count : counts) count *= scale;
    wantsLastVerdicts_ |= everProposed_ && purpose_ == Purpose::Search &&
                          variants_[event.variant].recentCounts.empty();
    variants_.addCounts(event.variant, counts);
    traced.counts.assign(counts.begin(), counts.end());
  }
  context_.trace.sample(id_, traced);
}

void Session::admit(VariantId id) {
  if (purpose_ == Purpose::Search) {
    tournament_.enter(id);
  } else if (purpose_ == Purpose::Chosen && id == chosen_) {
    install(id, chosenOrigin_);
    enterPhase(Phase::Settled, "its schedule is fixed");
  }
}

void Session::ban(VariantId id, const std::string& reason) {
  if (id == 0 || tournament_.standing(id) == Standing::Banned) return;
  context_.trace.note("warning", "variant " + std::to_string(id) + " is banned: " + reason, id_);
  const bool wasIncumbent = tournament_.incumbent() == id;
  tournament_.ban(id);
  if (const auto duel = std::exchange(crossRunDuel_, {}); duel && duel->winner != id)
    tournament_.install(duel->winner);
  if (wasIncumbent) announceSwap(id, "banned");
  if (shape_.challenger.load()->id == id) cancelRound();
  if (std::erase(unverified_, id) > 0 && !unverified_.empty())
    shape_.unverified = variants_[unverified_.front()].variant;
  variants_.withdraw(id);
  search_.noteDropped();
}

void Session::reportMismatch(VariantId id) {
  std::string text = place() + ": the schedule '" + variants_[id].schedule() +
                     "' gave other results than the original and will not be used";
  try {
    std::string directory = context_.config.dump;
    if (directory.empty()) {
      directory = std::filesystem::temp_directory_path() / "loopswap-mismatch-XXXXXX";
      if (!mkdtemp(directory.data())) throw std::system_error(errno, std::generic_category());
    }
    variants_.dump(0, directory, request());
    const std::string pin = variants_.dump(id, directory, request()) + ".schedules";
    const protocol::RegionDescriptor& region = shape_.region->descriptor;
    const std::string lines = "version 1\n[" + std::string(region.kernel) + ":" +
                              std::to_string(region.line) + "] " + variants_[id].schedule() + "\n";
    store::replaceFile(pin, {lines.begin(), lines.end()});
    text += "; to reproduce this, set LOOPSWAP_SCHEDULE to @" + pin;
  } catch (const std::system_error& error) {
    text += std::string("; cannot write a reproducer: ") + error.what();
  }
  context_.warn(text, text, id_);
  ban(id, "its results differ from the original's");
}

void Session::advance() {
  if (holdingCaller_ && shape_.gate == 0) holdingCaller_ = false; // It ran out of patience.
  const bool exhausted = pendingJobs_ == 0 && search_.over();
  if (purpose_ == Purpose::Stress && !settled() && exhausted) closeStressCycle();
  if (purpose_ == Purpose::Search && description_ && phase_ != Phase::Closed) {
    if (context_.paused || context_.config.mode == Mode::Frozen)
      cancelRound();
    else if (!roundIsOpen())
      decide();
  }
  if (holdingCaller_ && (exhausted || settled())) releaseCaller();
  steerCallers();
}

bool Session::roundIsOpen() {
  if (shape_.roundCallsLeft > 0) return true;
  if (roundSamplesDue_ <= 0) return false;
  // A sample is lost if the queue was full, or an exception or longjmp left the region.
  if (roundDeadline_ == 0)
    roundDeadline_ = context_.host.now() + 1'000'000'000 + 50 * shape_.typicalNs;
  return context_.host.now() < roundDeadline_;
}

void Session::decide() {
  const bool roundEnded = std::exchange(roundRunning_, false);
  tournament_.setDispatchNs(dispatchNs());
  const auto decision = roundEnded ? tournament_.judge() : std::nullopt;
  if (roundEnded) account(false);
  if (decision) {
    duelled_ = true;
    dropUnaffordableCandidates();
    crossRunDuel_.reset();
    if (decision->swapped) announceSwap(decision->loser, "faster");
    if (decision->swapped) search_.noteResult(true);
    variants_[decision->winner].counted = true;
    context_.trace.result(id_, variants_.result(decision->loser));
    const std::vector<VariantId> losers = variants_.runnersUp();
    for (std::size_t place = keptRunnersUp; place < losers.size(); ++place)
      variants_.withdraw(losers[place]);
  }
  resumeIfDue();
  recallOriginalIfDue();
  const std::optional<VariantId> challenger = tournament_.nextChallenger();
  const bool hasChallenger = challenger.has_value();
  // Running the original loses nothing against the plain build.
  const bool affordable = challenger == 0U || context_.config.mode != Mode::Adapt ||
                          context_.budget.affordsTrials(context_.runNs());
  if (hasChallenger && affordable && longCallAffordsTrials() && !yieldsToWorker())
    startRound();
  else if (phase_ == Phase::Settled && tournament_.drifted())
    reopen("the winner's time has changed");
  noteResults();

  if (phase_ == Phase::Searching && !hasChallenger && unverified_.empty() &&
      pendingCompiles_ == 0 && (search_.over() || context_.code.full()))
    enterPhase(Phase::Settled, "no candidates are left");
  if (roundEnded && !holdingCaller_) releaseCaller();
}

void Session::resumeIfDue() {
  if (phase_ != Phase::Resting || samplesSinceRound_ < 8 || context_.closing) return;
  const double restedNs = relay_.history.restedNs + double(context_.host.now() - started_);
  if (!crossRunDuel_ && inherited_.size() >= substantialSearch && restedNs <= 2 * inheritedTunedNs_)
    return;
  relay_.history.restedNs = 0;
  if (crossRunDuel_) {
    tournament_.recall(crossRunDuel_->winner);
    tournament_.recall(crossRunDuel_->challenger);
  }
  enterPhase(Phase::Searching, "the stored search was cut short");
}

bool Session::needsIdleWorker() const {
  return roundRunning_ && context_.crowded() && context_.host.now() < holdsWorkerUntil_;
}

bool Session::yieldsToWorker() const {
  return context_.competedSince(context_.host.now()) ||
         (context_.crowded() && tournament_.duelIsClose() && nextTask());
}

bool Session::longCallAffordsTrials() const {
  if (shape_.stepsPerPiece == 0 || shape_.calls >= 2) return true;
  const double firstNs = variants_.medianNs(1);
  return savingOverFirstNs() >= -firstCallTrialShare * firstNs &&
         variants_.callsRun() < firstCallTrialEnd;
}

void Session::noteResults() {
  for (VariantId id = 1; id < variants_.size(); ++id) {
    const Standing standing = tournament_.standing(id);
    const bool known = standing == Standing::Lost || standing == Standing::Postponed ||
                       (standing == Standing::Incumbent && variants_.medianNs(id) > 0);
    if (known && !std::exchange(variants_[id].counted, true)) search_.noteResult(false);
  }
}

void Session::cancelRound() {
  shape_.roundCallsLeft = 0;
  roundSamplesDue_ = 0;
  roundRunning_ = false;
}

void Session::startRound() {
  const tune::Round round = tournament_.startRound();
  shape_.challenger = variants_[round.challenger].variant;
  shape_.batch = round.batch;
  shape_.pattern = round.pattern;
  roundSamplesDue_ = std::int64_t{round.turns} * round.batch;
  roundDeadline_ = 0;
  roundRunning_ = true;
  // The application may never make the calls.
  holdsWorkerUntil_ =
      context_.host.now() +
      std::min(longestHoldNs, roundSlackNs + 4 * roundSamplesDue_ * shape_.typicalNs);
  steerCallers();
  shape_.roundCallsLeft = static_cast<std::int32_t>(roundSamplesDue_);
}

// Every winner meets the original in each run that is long enough, since it may have been installed
// on a prediction, or have won under other conditions.
void Session::recallOriginalIfDue() {
  const VariantId incumbent = tournament_.incumbent();
  const double winnerNs = variants_.medianNs(incumbent);
  const bool hasMet = tournament_.sampleCount(0) >= 2 && tournament_.speedup(incumbent);
  if (tournament_.standing(0) != Standing::Lost || hasMet || originalRecalled_ || crossRunDuel_ ||
      winnerNs == 0 || shape_.calls < leastCallsForRecall)
    return;
  // The more the winner is thought to gain, the more a call of the original gives up.
  const double gain = originalNs() * std::min(1.0, timeScale()) / winnerNs - 1;
  const bool isTrusted = originalMeasured() && timeScale() > leastTrustedScale;
  const double callsDue =
      isTrusted ? callsPerGainForRecheck * gain : std::min(2 * gain, mostCallsOnPrediction);
  // Whoever asks for a trace wants to see the speedup, and will spend more to know it.
  const bool forTrace = context_.trace.isOpen() && !originalMeasured() &&
                        originalNs() <= std::max(variants_.runNs(), longCallNs);
  if (static_cast<double>(shape_.calls) < callsDue && !forTrace) return;
  originalRecalled_ = true;
  if (isTrusted)
    tournament_.recall(0);
  else
    tournament_.enter(0);
}

void Session::reopen(const std::string& reason) {
  if (purpose_ != Purpose::Search || phase_ != Phase::Settled) return;
  std::vector<VariantId> recalled = variants_.runnersUp();
  if (originalNs() < 3 * variants_.medianNs(tournament_.incumbent())) recalled.push_back(0);
  tournament_.reopen(recalled);
  search_.renewPatience();
  phase_ = Phase::Searching;
  context_.trace.phase(id_, shape_.calls, "reopened", reason);
}

void Session::install(VariantId id, const std::string& reason) {
  const VariantId from = tournament_.incumbent();
  if (id == from) return;
  cancelRound();
  tournament_.install(id);
  announceSwap(from, reason);
}

void Session::announceSwap(VariantId from, const std::string& reason) {
  const VariantId to = tournament_.incumbent();
  // A preloaded variant has been running since the first call.
  const bool preloaded = shape_.incumbent.exchange(variants_[to].variant) == variants_[to].variant;
  const std::uint64_t call = preloaded ? 0 : shape_.calls.load();
  shape_.nextSampleCall = 0;
  changed_ = true;
  context_.trace.swap(id_, call, from, to, reason);
  context_.swaps.push_back({&shape_.region->descriptor, call, variants_[to].schedule()});
  nextReport_ = 0;
}

void Session::enterPhase(Phase phase, const std::string& reason) {
  phase_ = phase;
  const bool retired =
      phase == Phase::Closed || (purpose_ != Purpose::Stress && tournament_.incumbent() == 0);
  const char* name = !settled() ? "searching" : retired ? "retired" : "settled";
  context_.trace.phase(id_, shape_.calls, name, reason);
  if (!settled()) return;
  changed_ = true;
  nextReport_ = 0;
  shape_.growing = false;
  if (!context_.trace.isOpen()) context_.compiler.forget(workerShape());
  if (holdingCaller_) releaseCaller();
}

void Session::closeStressCycle() {
  const VariantId count = variants_.size() - 1;
  for (VariantId id = 1; id <= count; ++id)
    variants_[id].variant->successor = variants_[id % count + 1].variant;
  if (count > 0 && variants_[count].variant->calls > 0) shape_.incumbent = variants_[1].variant;
  enterPhase(count > 0 ? Phase::Settled : Phase::Closed,
             "cycling through " + std::to_string(count) + " variants");
}

void Session::steerCallers() {
  const VariantId incumbent = tournament_.incumbent();
  double ns = variants_.medianNs(purpose_ == Purpose::Stress ? variants_.size() - 1 : incumbent);
  if (ns > 0) shape_.typicalNs = static_cast<Nanoseconds>(ns);
  if (const Nanoseconds typical = shape_.typicalNs; typical > 0) {
    const bool eager = samplesSinceRound_ < eagerSamples * (purpose_ == Purpose::Search ? 1 : 8);
    // Odd, so as not to fall in step with calls that alternate.
    const auto period = (eager ? eagerSampleNs : rareSampleNs) / static_cast<double>(typical);
    shape_.samplePeriod = static_cast<std::uint64_t>(period) | 1;
  }

  if (ns == 0) ns = variants_[incumbent].compiled.candidate.predictedNs;
  const bool inPieces = purpose_ == Purpose::Search && !context_.paused && incumbent != 0 &&
                        (phase_ == Phase::Searching || phase_ == Phase::Resting) &&
                        context_.config.mode != Mode::Frozen && ns > longCallNs &&
                        contract_.stepCount >= 4;
  // The size stays the same throughout, or times would not be comparable.
  if (!inPieces) {
    shape_.stepsPerPiece = 0;
  } else if (shape_.stepsPerPiece == 0) {
    const double share = std::max(1 / mostPieces, shortestPieceNs / ns);
    const auto steps = static_cast<std::int64_t>(std::ceil(share * double(contract_.stepCount)));
    // Enough for a tile in time, or else whole register tiles.
    shape_.stepsPerPiece =
        steps < 24 ? std::min<std::int64_t>(16, contract_.stepCount / 4) : (steps + 47) / 48 * 48;
  }

  const bool active = incumbent != 0 || roundRunning_ || !unverified_.empty();
  if (active != std::exchange(active_, active)) shape_.region->activeShapes += active ? 1 : -1;
  if (active && shape_.region->dozing.exchange(false)) shape_.region->rearm();
}

bool Session::dormant() const {
  if (purpose_ != Purpose::Search || holdingCaller_ || !untouched() || preparesNextRun())
    return false;
  // Earlier runs have shown that the worker gets nowhere in a run this short.
  if (relay_.over() && isBrief()) return true;
  if (promising_) return false;
  return shape_.calls < 2 && takenNs() < shortCallNs;
}

double Session::takenNs() const {
  return heat() > 0 ? heat() : static_cast<double>(context_.host.now() - started_);
}

double Session::heat() const {
  return std::max(variants_.runNs(), static_cast<double>(shape_.watchedNs));
}

} // namespace loopswap::engine
