#include "runtime/engine/search/cross_run_step.h"

namespace loopswap::engine {
namespace {

using tune::Standing;

/// With more calls and more time than this, a run can search by itself.
constexpr std::uint64_t briefCalls = 8;
constexpr Nanoseconds briefNs = 500'000'000;

/// A stored search with fewer results is resumed as soon as the shape is in real use. Any other is
/// resumed once it has been suspended for this many times as long as it ran.
constexpr std::size_t substantialSearch = 6;
constexpr double suspensionFactor = 2;

} // namespace

void CrossRunStep::inherit(const store::History& history) {
  search_.history = history;
  search_.history.challenger.reset();
  search_.history.runs = std::max(1U, history.runs);
  // Only the rank that will write the remainder back may spend it.
  if (context_.node.isFirstRank())
    context_.budget.addCarryOver(std::exchange(search_.history.creditNs, 0));
}

store::History CrossRunStep::history() const {
  store::History history = search_.history;
  if (comparison_) history.challenger = variants_[comparison_->challenger].compiled;
  return history;
}

void CrossRunStep::noteDecision() {
  decidedInThisRun_ = true;
  comparison_.reset();
}

void CrossRunStep::resumeIfDue() {
  if (progress_.phase() != Phase::Suspended) return;
  const double suspendedNs = search_.history.restedNs + static_cast<double>(record_.ageNs());
  if (!comparison_ && timings_.inherited().size() >= substantialSearch &&
      suspendedNs <= suspensionFactor * earlierSearchNs_)
    return;
  search_.history.restedNs = 0;
  if (comparison_) {
    variants_.tournament().recall(comparison_->winner);
    variants_.tournament().recall(comparison_->challenger);
  }
  progress_.enter(Phase::Searching, "the stored search was cut short");
}

bool CrossRunStep::isBrief() const {
  const dispatch::Shape& shape = record_.shape();
  return shape.stepsPerPiece == 0 && (shape.calls < briefCalls || record_.ageNs() < briefNs);
}

// The original did not run this time. Either it was never timed, or the winner has now been no
// faster than the original once was.
bool CrossRunStep::winnerIsInDoubt() const {
  const double winnerNs = variants_.medianNs(winner());
  return winner() != 0 && variants_.tournament().sampleCount(0) == 0 && winnerNs > 0 &&
         (!timings_.originalMeasured() || winnerNs >= timings_.originalNs());
}

// A challenger has a whole run to itself, in which the inner regions' winners do not run. So the
// likeliest variant must promise more than those have gained.
bool CrossRunStep::losesToInnerNests() const {
  if (innerSpeedup_ < tune::Budget::hopefulSpeedup || winner() != 0 || !variants_.hasVariants())
    return false;
  for (VariantId id = 1; id < variants_.size(); ++id)
    if (variants_[0].predictedNs() > innerSpeedup_ * variants_[id].predictedNs()) return false;
  return true;
}

std::optional<VariantId> CrossRunStep::undecidedVariant() const {
  for (VariantId id = 1; id < variants_.size(); ++id) {
    const Standing standing = variants_.tournament().standing(id);
    if (standing == Standing::Fresh || standing == Standing::Challenger ||
        standing == Standing::Postponed)
      return id;
  }
  return std::nullopt;
}

bool CrossRunStep::preparesNextRun() const {
  // Only a program that is run again gets a challenger, and not in the first run on a winner.
  const std::uint32_t earlierRuns = search_.history.runs - (handsOver() ? 1 : 0);
  return earlierRuns >= (winner() == 0 ? 1U : 2U) && !comparison_ && !decidedInThisRun_ &&
         !search_.over() && progress_.isUnfinished() && isBrief() && !undecidedVariant() &&
         context_.node.isFirstRank() && context_.budget.carryOverNs(context_.runNs()) >= 0;
}

void CrossRunStep::challengeWith(std::optional<VariantId> challenger) {
  if (comparison_) return;
  if (losesToInnerNests()) {
    search_.giveUp();
  } else if (challenger) {
    comparison_ = {variants_.incumbent(), *challenger};
    search_.startComparison();
  }
}

bool CrossRunStep::endRun() {
  // Otherwise a winner would stay for good if each run ended before its comparison did.
  bool changed = timings_.losesToOriginalAtExit(winner());
  if (changed) {
    noteDecision();
    progress_.install(0, "faster");
  }
  const bool inDoubt = !comparison_ && winnerIsInDoubt();
  if (inDoubt && progress_.phase() == Phase::Settled) progress_.enterSilently(Phase::Suspended);
  const Phase phase = progress_.phase();
  if (phase == Phase::Settled || (phase == Phase::Closed && search_.history.runs == 0))
    return changed;
  if (phase == Phase::Suspended && !isBrief()) {
    search_.history.restedNs += static_cast<double>(record_.ageNs());
    changed = true;
  }
  // A longer run that could not afford a variant leaves its budget to the next.
  const bool gotNowhere = isBrief() || !variants_.hasVariants();
  const bool needsMoreRuns =
      comparison_ || (!search_.over() && gotNowhere && timings_.mattersToRun());
  if (inDoubt || (!decidedInThisRun_ && needsMoreRuns)) handOver(inDoubt);
  return changed;
}

void CrossRunStep::handOver(bool winnerIsInDoubt) {
  exit_ = Exit::HandedOver;
  ++search_.history.runs;
  // The winner's earlier times are from before whatever has slowed it down.
  if (winnerIsInDoubt && timings_.originalMeasured()) search_.history.winnerTimes.clear();
  challengeWith(winnerIsInDoubt ? 0 : undecidedVariant());
  search_.record(variants_.medianNs(winner()),
                 comparison_ ? variants_.medianNs(comparison_->challenger) : 0);
  const std::optional<bool> won = search_.judge(comparison_ && comparison_->challenger == 0);
  if (won && comparison_) {
    progress_.install(*won ? comparison_->challenger : comparison_->winner, "faster");
    comparison_.reset();
  }
}

void CrossRunStep::beginCompileAtExit() {
  exit_ = Exit::Compiling;
  context_.trace.note("info", "the exit waits for a variant to try in the next run", record_.id());
}

bool CrossRunStep::delaysExit() const {
  return compilesAtExit() &&
         (!jobs_.idle() || (progress_.phase() != Phase::Closed && jobs_.nextStep()));
}

void CrossRunStep::noteNewVariant(VariantId id) {
  if (!handsOver()) return;
  challengeWith(id);
  stopCompileAtExit();
}

void CrossRunStep::stopCompileAtExit() {
  if (compilesAtExit()) exit_ = Exit::CompileEnded;
}

bool CrossRunStep::concludeCompileAtExit() {
  stopCompileAtExit();
  if (exit_ != Exit::CompileEnded) return false;
  if (jobs_.workerFailed() || comparison_) return true;
  if (progress_.phase() == Phase::Closed)
    search_.giveUp();
  else if (jobs_.candidates().everProposed() && jobs_.exhausted())
    progress_.enter(Phase::Settled, "no candidates are left");
  else
    search_.noteFailure();
  return true;
}

} // namespace loopswap::engine
