#include "runtime/engine/policies/search_policy.h"

namespace loopswap::engine {
namespace {

using protocol::JobKind;

/// A worker would only compete with a shorter call, unless there is a second call.
constexpr double shortCallNs = 50e6;
constexpr std::uint64_t frequentSamples = 64;
/// A suspended search is resumed only for a shape that is in real use.
constexpr std::uint64_t leastSamplesToResume = 8;

/// No more variants are compiled while this many wait for their first round.
constexpr std::size_t compileAhead = 2;
/// Once there are this many variants, simulation goes ahead of compiling for as long as it has had
/// less than its share of the worker.
constexpr VariantId leastVariantsToSimulateFirst = 3;
constexpr double simulationShare = 0.15;

/// A first call waits for a variant only if that is predicted to save more than a compile takes,
/// and to reach this speed-up.
constexpr double compileNs = 30e6;
constexpr double waitedSpeedup = 1.15;
/// A call that can run in pieces risks less, since it can leave a poor variant for a better one.
constexpr double waitedSpeedupInPieces = 1.05;
/// It waits for this share of the original's predicted time, which can be twice too long and more.
constexpr double waitedShare = 0.4;

} // namespace

bool SearchPolicy::isDeferred() const {
  if (parts().gate.holdsCaller() || !parts().jobs.untouched() || parts().crossRun.preparesNextRun())
    return false;
  if (parts().crossRun.isFutile()) return true;
  return !parts().allowance.isPromising() && parts().record.shape().calls < 2 &&
         parts().timings.spentOrRunningNs() < shortCallNs;
}

SamplingPlan SearchPolicy::samplingPlan() const {
  return {.typical = parts().variants.incumbent(),
          .frequentSamples = frequentSamples,
          .allowsPieces = compares() && parts().progress.isUnfinished()};
}

void SearchPolicy::holdCaller() {
  const Context& context = parts().context;
  parts().gate.hold();
  // Every rank that waits needs the best candidate, and not the best of its share.
  if (!parts().jobs.candidates().everProposed()) parts().ranks.divide(0, 1);
  // The call's own time earns its share of the budget in advance.
  const bool affordable = context.budget.affordsWait(context.runNs() + parts().gate.remainingNs());
  if (!parts().progress.isSearching() || context.paused || parts().variants.hasVariants() ||
      !affordable)
    parts().gate.open();
}

// The caller set its deadline by the shortest time that its call could take. The prediction is
// better.
void SearchPolicy::noteDescription() {
  if (!parts().gate.holdsCaller()) return;
  const double limitNs = std::min<double>(
      waitedShare * parts().record.description()->original.predictedNs, dispatch::longestWait);
  parts().gate.extendTo(parts().record.start() + static_cast<Nanoseconds>(limitNs));
}

bool SearchPolicy::mayAnalyse() const {
  return parts().allowance.isPromising() ||
         (!parts().context.paused && parts().allowance.affordsAnalysis());
}

std::optional<JobSpec> SearchPolicy::chooseJob() const {
  const ShapeJobs& jobs = parts().jobs;
  if (parts().gate.holdsCaller()) return jobs.nextStep();
  if (parts().context.paused) return std::nullopt;

  const bool searching = parts().progress.isSearching();
  const bool inFirstCall = parts().record.shape().calls < 2;
  const bool inPieces = parts().record.shape().stepsPerPiece != 0;
  const bool hasAllowance = parts().allowance.remainingNs() > 0;
  if (parts().crossRun.preparesNextRun() && (!searching || inFirstCall) && !inPieces)
    return hasAllowance ? jobs.nextStep() : std::nullopt;
  // A loop without floating-point arithmetic most often initializes, and is never called again.
  // The others lose little by starting with their second call.
  if (inFirstCall && !inPieces && parts().record.description()->flops == 0) return std::nullopt;
  // One variant is enough for a call that may be the only one, unless it can change in mid-call.
  if (inFirstCall && parts().variants.hasVariants() && !inPieces) return std::nullopt;
  if (!parts().liveSearch.firstCallAffordsTrials()) return std::nullopt;
  if (hasAllowance) return nextSearchJob();
  // The first proposal is the part of the analysis that tells whether the shape is promising.
  if (!jobs.candidates().everProposed() && searching && mayAnalyse() &&
      jobs.candidates().wantsProposal())
    return JobSpec{JobKind::Propose};
  return std::nullopt;
}

std::optional<JobSpec> SearchPolicy::nextSearchJob() const {
  const ShapeJobs& jobs = parts().jobs;
  const tune::Search& candidates = jobs.candidates();
  const bool maySimulate = jobs.workerUsed() && parts().record.shape().calls >= 2 &&
                           parts().allowance.remainingNs() > jobs.nextSimulationNs();
  std::optional<JobSpec> simulation = maySimulate ? jobs.nextSimulation() : std::nullopt;
  if (!parts().progress.isSearching()) return simulation;

  const std::size_t waiting = parts().variants.tournament().countOf(tune::Standing::Fresh) +
                              parts().verifier.queuedCount() + jobs.pendingCompiles();
  const bool mayCompile =
      candidates.hasNext() && waiting < compileAhead && !parts().context.code.full();
  if (mayCompile && candidates.nextIsSuggested()) return JobSpec{JobKind::Compile};
  if (simulation && parts().variants.size() > leastVariantsToSimulateFirst &&
      jobs.simulationNs() < simulationShare * parts().account.workerNs())
    return simulation;
  if (candidates.wantsProposal()) return JobSpec{JobKind::Propose};
  return mayCompile ? JobSpec{JobKind::Compile} : simulation;
}

void SearchPolicy::noteCandidates(const std::vector<protocol::Candidate>& candidates) {
  if (candidates.empty()) return;
  pruneCandidates();
  const double originalNs = parts().record.comparableOriginalNs();
  const double bestNs = candidates.front().predictedNs + parts().timings.chargedDispatchNs();
  parts().allowance.notePrediction(originalNs, bestNs);
  if (parts().allowance.isPromising()) parts().crossRun.notePromising();
  const double speedup =
      parts().record.contract().stepCount > 0 ? waitedSpeedupInPieces : waitedSpeedup;
  if (originalNs - bestNs < compileNs || originalNs < speedup * bestNs)
    parts().gate.openIfHolding();
}

bool SearchPolicy::accept(const JobSpec& /*job*/, const Compiled& compiled) {
  if (compiled.outcome == Compiled::Outcome::Linked) return true;
  parts().jobs.candidates().noteDropped();
  return false;
}

void SearchPolicy::admit(VariantId id) { parts().variants.tournament().enter(id); }

// A caller that has waited for the variant runs it on the strength of the prediction.
void SearchPolicy::admitAtOnce(VariantId id) {
  if (parts().gate.holdsCaller())
    parts().progress.install(id, "predicted");
  else
    admit(id);
}

void SearchPolicy::advance() {
  if (!parts().record.description() || parts().progress.phase() == Phase::Closed) return;
  if (!compares()) {
    parts().rounds.cancel();
    return;
  }
  if (parts().rounds.awaitsSamples()) return;

  const bool roundEnded = parts().rounds.finish();
  if (roundEnded) judgeRound();
  if (parts().rounds.samplesSinceRound() >= leastSamplesToResume && !parts().context.exiting)
    parts().crossRun.resumeIfDue();
  parts().liveSearch.recallOriginalIfDue();
  recallOriginalIfDispatchGrew();
  startRoundOrSettle();
  // After a long call that ends a round, the next caller waits briefly for this decision.
  if (roundEnded) parts().gate.openUnlessHolding();
}

void SearchPolicy::judgeRound() {
  tune::Tournament& tournament = parts().variants.tournament();
  judgedDispatchNs_ = parts().timings.chargedDispatchNs();
  tournament.setDispatchNs(judgedDispatchNs_);
  const std::optional<tune::Decision> decision = tournament.judge();
  parts().account.update();
  if (!decision) return;
  pruneCandidates();
  parts().liveSearch.applyDecision(*decision);
}

// The other shapes' many calls may begin only after this one has got its winner.
void SearchPolicy::recallOriginalIfDispatchGrew() {
  const VariantId incumbent = parts().variants.incumbent();
  const Timings& timings = parts().timings;
  const double dispatchNs = timings.chargedDispatchNs();
  if (incumbent == 0 || !timings.originalMeasured() || dispatchNs < 2 * judgedDispatchNs_ ||
      dispatchNs < timings.originalNs() * timings.timeScale() - timings.expectedNs(incumbent))
    return;
  judgedDispatchNs_ = dispatchNs;
  parts().variants.tournament().enter(0);
}

void SearchPolicy::startRoundOrSettle() {
  tune::Tournament& tournament = parts().variants.tournament();
  const std::optional<VariantId> challenger = tournament.nextChallenger();
  if (challenger && affordsRound(*challenger) && parts().liveSearch.firstCallAffordsTrials() &&
      !yieldsToWorker())
    parts().rounds.start();
  else if (parts().progress.phase() == Phase::Settled && tournament.drifted())
    parts().liveSearch.reopen("the winner's time has changed");
  parts().liveSearch.countResults();

  const bool variantsAreComing =
      challenger || parts().verifier.queuedCount() > 0 || parts().jobs.pendingCompiles() > 0;
  if (parts().progress.isSearching() && !variantsAreComing &&
      (parts().jobs.candidates().over() || parts().context.code.full()))
    parts().progress.enter(Phase::Settled, "no candidates are left");
}

// Where rounds and jobs must take turns, a comparison that drags on lets the next job go first.
bool SearchPolicy::yieldsToWorker() const {
  const Context& context = parts().context;
  return context.workerCompetedSince(context.host.now()) ||
         (context.threadsFillProcessors() && parts().variants.tournament().comparisonIsClose() &&
          nextJob());
}

} // namespace loopswap::engine
