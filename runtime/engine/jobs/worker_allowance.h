// One shape's claim on the worker. The more the shape is expected to gain, the more of the worker's
// time it may have before it has saved anything, and the sooner its jobs run.
#pragma once

#include "runtime/engine/jobs/shape_jobs.h"
#include "runtime/engine/timing/cost_account.h"

namespace loopswap::engine {

class WorkerAllowance {
public:
  WorkerAllowance(const Context& context, const ShapeRecord& record, const VariantTable& variants,
                  const Timings& timings, const ShapeJobs& jobs, const CostAccount& account)
      : context_(context), record_(record), variants_(variants), timings_(timings), jobs_(jobs),
        account_(account) {}

  /// The planner predicts these times for the original and for its best candidate.
  void notePrediction(double originalNs, double bestNs);
  /// A variant has won for these very sizes before.
  void noteEarlierWinner() { outlook_ = Outlook::Promising; }
  [[nodiscard]] bool isPromising() const { return outlook_ == Outlook::Promising; }
  /// Whether the planner has answered, and expects no gain.
  [[nodiscard]] bool isHopeless() const {
    return jobs_.candidates().everProposed() && outlook_ == Outlook::Poor;
  }

  /// The worker's time that is left for the search. It is negative once overdrawn.
  [[nodiscard]] double remainingNs() const;
  /// Whether the shape may be described and get its first proposal, which show what it promises.
  [[nodiscard]] bool affordsAnalysis() const;
  /// Whether a job that has begun may go on.
  [[nodiscard]] bool affordsRunningJob() const;
  /// Whether the shape is still to get its first variant, and has some of the loan for that left.
  [[nodiscard]] bool hasLoan() const { return loanLeftNs() > 0; }
  /// Whether no run has had a variant of it, although it may well gain.
  [[nodiscard]] bool awaitsFirstVariant() const;
  /// See JobValue.
  [[nodiscard]] double savingPerWork() const;

private:
  [[nodiscard]] double shapeNs() const {
    return timings_.spentOrRunningNs() / timings_.concurrency();
  }
  [[nodiscard]] bool isLarge() const { return (record_.region().flags & protocol::IsLarge) != 0; }
  [[nodiscard]] double loanLeftNs() const;
  [[nodiscard]] double firstVariantNs() const;

  /// The best that has been predicted, by the thresholds of tune::Budget.
  enum class Outlook : std::uint8_t { Poor, Hopeful, Promising };

  const Context& context_;
  const ShapeRecord& record_;
  const VariantTable& variants_;
  const Timings& timings_;
  const ShapeJobs& jobs_;
  const CostAccount& account_;
  /// The share of its time that the best candidate is predicted to save, once that is known.
  std::optional<double> predictedSaving_;
  Outlook outlook_ = Outlook::Poor;
};

} // namespace loopswap::engine
