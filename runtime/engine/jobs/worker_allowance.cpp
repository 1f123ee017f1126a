#include "runtime/engine/jobs/worker_allowance.h"

#include <cmath>

namespace loopswap::engine {
namespace {

/// The shares of its time that a shape is expected to save: before it is planned, at least if the
/// model sees no gain, and by refining a variant that has won.
constexpr double unplannedSaving = 0.25;
constexpr double leastSaving = 0.05;
constexpr double refinementSaving = 0.15;
/// What a variant is taken to cost before the shape has had any job.
constexpr double typicalVariantNs = 50e6;
constexpr double typicalLargeVariantNs = 2e9;
/// The parts of that cost that are still to come after describing, and after planning.
constexpr double shareLeftToPlan = 0.8;
constexpr double shareLeftToCompile = 0.5;

} // namespace

void WorkerAllowance::notePrediction(double originalNs, double bestNs) {
  if (originalNs > 0) predictedSaving_ = std::max(leastSaving, 1 - (bestNs / originalNs));
  if (bestNs > 0 && originalNs >= tune::Budget::promisingSpeedup * bestNs)
    outlook_ = Outlook::Promising;
  else if (originalNs >= tune::Budget::hopefulSpeedup * bestNs)
    outlook_ = std::max(outlook_, Outlook::Hopeful);
}

double WorkerAllowance::remainingNs() const {
  // The model may be wrong, so even a shape with a poor outlook gets one variant.
  if (isHopeless() && variants_.hasVariants() && variants_.incumbent() == 0)
    return context_.budget.spareNs(context_.runNs());
  // A refinement waits until the shape has taken long enough to repay it.
  if (variants_.incumbent() != 0 && !context_.budget.isWorthwhile(savingPerWork())) return 0;
  const double sharedNs = context_.budget.allowanceNs(context_.runNs(), isPromising());
  return hasLoan() ? std::max(sharedNs, loanLeftNs()) : sharedNs;
}

double WorkerAllowance::loanLeftNs() const {
  if (variants_.hasVariants() || !timings_.inherited().empty() || jobs_.exhausted()) return 0;
  const double runNs = context_.runNs();
  return std::min(tune::Budget::firstVariantLoanNs(runNs, shapeNs()) - account_.workerNs(),
                  context_.budget.lendableNs(runNs, outlook_ != Outlook::Poor));
}

// A large region needs more than any loan, and often more than one run.
bool WorkerAllowance::awaitsFirstVariant() const {
  return hasLoan() || (!variants_.hasVariants() && timings_.inherited().size() <= 1 &&
                       (isPromising() || (isLarge() && !isHopeless())));
}

// A large region's cost falls as work is done, or else several would take turns, and each run could
// end before any had a variant. It rises again for one that takes far longer than is typical.
double WorkerAllowance::firstVariantNs() const {
  const double workerNs = account_.workerNs();
  return isLarge() ? std::max(typicalLargeVariantNs - (workerNs / 4), workerNs / 4)
                   : std::max(typicalVariantNs, workerNs);
}

// A shape whose variants have been slow to make, or have kept losing, is expected to go on so.
double WorkerAllowance::savingPerWork() const {
  const VariantId incumbent = variants_.incumbent();
  const double share =
      incumbent != 0 ? refinementSaving : predictedSaving_.value_or(unplannedSaving);
  const auto losses = static_cast<double>(jobs_.candidates().fruitlessResults());
  const double workerNs = account_.workerNs();
  const double variantNs =
      variants_.hasVariants() ? (typicalVariantNs + workerNs) / variants_.size() : firstVariantNs();
  // Work that is begun is finished first, since only a variant earns anything.
  const double leftNs = variantNs * (jobs_.candidates().hasNext() ? shareLeftToCompile
                                     : jobs_.workerUsed()         ? shareLeftToPlan
                                                                  : 1);
  // The shape is expected to be called as often again, at the speed that it now has.
  const double speedup = incumbent != 0 ? variants_.tournament().speedup(incumbent).value_or(1) : 1;
  const double originalShare = variants_[0].calls() / std::max(1.0, variants_.callsRun());
  const double aheadNs = shapeNs() / std::lerp(1.0, std::max(1.0, speedup), originalShare);
  return aheadNs * share / (1 + losses) / leftNs;
}

bool WorkerAllowance::affordsAnalysis() const {
  return hasLoan() || context_.budget.affordsAnalysis(context_.runNs(), shapeNs());
}

bool WorkerAllowance::affordsRunningJob() const {
  // In the other modes, the user has asked for the compiling.
  return context_.config.mode != Mode::Adapt || affordsAnalysis() ||
         context_.budget.allowanceNs(context_.runNs(), isPromising()) > 0;
}

} // namespace loopswap::engine
