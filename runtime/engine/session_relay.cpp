#include "runtime/engine/session.h"

#include <algorithm>

namespace loopswap::engine {
namespace {

using protocol::JobKind;
using tune::Standing;

/// With more calls and more time than this, a run can search by itself.
constexpr std::uint64_t briefCalls = 8;
constexpr Nanoseconds briefNs = 500'000'000;
constexpr double leastShapeNs = 1e6;
constexpr double leastShareOfRun = 0.02;

} // namespace

void Session::inherit(const store::Entry& entry) {
  relay_.history = entry.history;
  relay_.history.challenger.reset();
  relay_.history.runs = std::max(1U, entry.history.runs);
  // Only the rank that will write the remainder back may spend it.
  if (context_.machine.rank.value_or(0) == 0)
    context_.budget.inherit(std::exchange(relay_.history.creditNs, 0));
}

bool Session::mattersToRun() const {
  return heat() / concurrency() >= std::max(leastShapeNs, leastShareOfRun * context_.runNs());
}

bool Session::isBrief() const {
  return shape_.stepsPerPiece == 0 &&
         (shape_.calls < briefCalls || context_.host.now() - started_ < briefNs);
}

/// The original was never timed, or not in this run, in which the winner has been no faster.
bool Session::winnerIsInDoubt() const {
  return winner() != 0 && tournament_.sampleCount(0) == 0 && variants_.medianNs(winner()) > 0 &&
         (!originalMeasured() || variants_.medianNs(winner()) >= originalNs());
}

std::optional<VariantId> Session::undecidedVariant() const {
  for (VariantId id = 1; id < variants_.size(); ++id)
    if (const Standing standing = tournament_.standing(id); standing == Standing::Fresh ||
                                                            standing == Standing::Duelling ||
                                                            standing == Standing::Postponed)
      return id;
  return std::nullopt;
}

bool Session::preparesNextRun() const {
  // Only a program that is run again gets a challenger. A winner's first reuse is left in peace.
  const std::uint32_t earlierRuns = relay_.history.runs - (relaying_ ? 1 : 0);
  return earlierRuns >= (winner() == 0 ? 1U : 2U) && !crossRunDuel_ && !duelled_ &&
         !relay_.over() && (phase_ == Phase::Searching || phase_ == Phase::Resting) && isBrief() &&
         !undecidedVariant() && context_.machine.rank.value_or(0) == 0 &&
         context_.budget.legacyNs(context_.runNs()) >= 0;
}

void Session::nominate(VariantId id) {
  crossRunDuel_ = {tournament_.incumbent(), id};
  relay_.openDuel();
}

void Session::endRun() {
  if (purpose_ != Purpose::Search || context_.config.mode != Mode::Adapt || context_.paused ||
      context_.machine.rank.value_or(0) != 0)
    return;
  account(false);
  // Runs that all end in mid-duel would otherwise keep it for good.
  if (winnerHasNeverLed()) {
    crossRunDuel_.reset();
    install(0, "faster");
    duelled_ = changed_ = true;
  }
  const bool inDoubt = !crossRunDuel_ && winnerIsInDoubt();
  if (inDoubt && phase_ == Phase::Settled) phase_ = Phase::Resting;
  if (phase_ == Phase::Settled || (phase_ == Phase::Closed && relay_.history.runs == 0)) return;
  if (phase_ == Phase::Resting && !isBrief()) {
    relay_.history.restedNs += static_cast<double>(context_.host.now() - started_);
    changed_ = true;
  }
  // A longer run that could not afford a variant leaves its budget to the next.
  const bool gotNowhere = isBrief() || variants_.size() == 1;
  relaying_ =
      inDoubt || (!duelled_ && (crossRunDuel_ || (!relay_.over() && gotNowhere && mattersToRun())));
  if (!relaying_) return;

  ++relay_.history.runs;
  // The winner's earlier times are from before whatever has slowed it down.
  if (inDoubt && originalMeasured()) relay_.history.winnerTimes.clear();
  if (const auto challenger = inDoubt ? 0 : undecidedVariant(); challenger && !crossRunDuel_)
    nominate(*challenger);
  relay_.record(variants_.medianNs(winner()),
                crossRunDuel_ ? variants_.medianNs(crossRunDuel_->challenger) : 0);
  const std::optional<bool> won = relay_.judge(crossRunDuel_ && crossRunDuel_->challenger == 0);
  if (won && crossRunDuel_) {
    install(*won ? crossRunDuel_->challenger : crossRunDuel_->winner, "faster");
    crossRunDuel_.reset();
  }
}

bool Session::mayLinger() const { return relaying_ && preparesNextRun(); }

void Session::linger() {
  lingering_ = lingered_ = true;
  context_.trace.note("info", "the exit waits for a variant to try in the next run", id_);
}

bool Session::lingers() const { return lingering_ && (pendingJobs_ > 0 || lingeringTask()); }

std::optional<Task> Session::lingeringTask() const {
  if (pendingJobs_ > 0 || phase_ == Phase::Closed) return std::nullopt;
  if (!description_) return Task{JobKind::Describe};
  if (search_.hasNext()) return Task{JobKind::Compile};
  return search_.wantsProposal() ? std::optional(Task{JobKind::Propose}) : std::nullopt;
}

void Session::takeForNextRun(VariantId id) {
  if (!crossRunDuel_) nominate(id);
  lingering_ = false;
}

void Session::stopLingering(double heldNs) {
  if (!lingered_) return;
  lingering_ = false;
  heldExitNs_ = heldNs;
  if (workerFailed_ || crossRunDuel_) return;
  if (phase_ == Phase::Closed)
    relay_.giveUp();
  else if (pendingJobs_ == 0 && everProposed_ && search_.over())
    enterPhase(Phase::Settled, "no candidates are left");
  else
    relay_.noteFailure();
}

} // namespace loopswap::engine
