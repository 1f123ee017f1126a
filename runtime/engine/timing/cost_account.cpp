#include "runtime/engine/timing/cost_account.h"

namespace loopswap::engine {
namespace {

/// The interval between reports starts at this, and then grows with the shape's age.
constexpr Nanoseconds firstReportNs = 100'000'000;

} // namespace

void CostAccount::update() {
  book();
  if (context_.host.now() >= nextReport_ || progress_.revision() != reportedRevision_) report();
}

void CostAccount::flush() {
  book();
  report();
}

double CostAccount::blockedNs() const {
  return static_cast<double>(record_.shape().blockedNs) + exitDelayNs_;
}

void CostAccount::book() {
  // A wait for a variant is set against what that variant saves, but only once this is known.
  const bool onPrediction = !timings_.originalMeasured() && variants_.incumbent() != 0;
  const double waitNs = onPrediction ? 0 : blockedNs() / timings_.concurrency();
  double balanceNs =
      onPrediction ? timings_.savingOverFirstNs() : timings_.measuredSavingNs() - waitNs;
  // Trials within a first call have a limit of their own.
  if (onPrediction && record_.shape().calls < 2) balanceNs = std::max(0.0, balanceNs);
  context_.budget.save(balanceNs - std::exchange(bookedNs_, balanceNs));
  context_.budget.noteWait(waitNs - std::exchange(bookedWaitNs_, waitNs));
}

void CostAccount::report() {
  if (!context_.trace.isOpen()) return;
  nextReport_ = context_.host.now() + std::max(firstReportNs, record_.ageNs());
  reportedRevision_ = progress_.revision();
  for (VariantId id = 0; id < variants_.size(); ++id)
    context_.trace.result(record_.id(), variants_.result(id));
  // Threads spend their times side by side.
  const double threads = timings_.concurrency();
  context_.trace.summary(record_.id(),
                         {.calls = record_.shape().calls,
                          .winner = variants_.incumbent(),
                          .runNs = timings_.watchedNs() / threads,
                          .savedNs = timings_.measuredSavingNs(),
                          .trialNs = timings_.trialNs() / threads,
                          .blockedNs = blockedNs() / threads,
                          .workerNs = workerNs_,
                          .sharedNs = sharedNs_,
                          .unwatchedNs = static_cast<double>(record_.shape().unwatchedNs) / threads,
                          .exitWorkerNs = exitWorkerNs_});
}

} // namespace loopswap::engine
