#include "runtime/engine/jobs/worker_allowance.h"

namespace loopswap::engine {

void WorkerAllowance::notePrediction(double originalNs, double bestNs) {
  if (bestNs > 0 && originalNs >= tune::Budget::promisingSpeedup * bestNs)
    outlook_ = Outlook::Promising;
  else if (originalNs >= tune::Budget::hopefulSpeedup * bestNs)
    outlook_ = std::max(outlook_, Outlook::Hopeful);
}

double WorkerAllowance::remainingNs() const {
  // The model may be wrong, so even a shape with a poor outlook gets one variant.
  const bool hopeless = jobs_.candidates().everProposed() && outlook_ == Outlook::Poor &&
                        variants_.hasVariants() && variants_.incumbent() == 0;
  return hopeless ? context_.budget.spareNs(context_.runNs())
                  : context_.budget.allowanceNs(context_.runNs(), isPromising());
}

bool WorkerAllowance::affordsAnalysis() const {
  return context_.budget.affordsAnalysis(context_.runNs(),
                                         timings_.spentOrRunningNs() / timings_.concurrency());
}

bool WorkerAllowance::affordsRunningJob() const {
  // In the other modes, the user has asked for the compiling.
  return context_.config.mode != Mode::Adapt || affordsAnalysis() ||
         context_.budget.allowanceNs(context_.runNs(), isPromising()) > 0;
}

} // namespace loopswap::engine
