// Where variants are timed and swapped. Callers do the timing; this folder tells them what to time,
// and keeps what they report. For one shape:
//
//   CallSteering   sets how often calls are sampled, and whether they run in pieces
//   RoundRunner    has callers alternate between the incumbent and a challenger
//   Timings        takes in the samples, and answers how long anything takes or saves
//   ShapeProgress  swaps the incumbent, and holds the phase of the shape
//   CostAccount    books savings and waits to the budget, and reports them in the trace
//
// Which variant is faster is decided by tune::Tournament, to which Timings passes the samples.
#pragma once

#include "runtime/engine/timing/calling_threads.h"
#include "runtime/engine/variants/variant_table.h"

namespace loopswap::engine {

/// The times of one shape, from this run and from earlier runs and other ranks.
class Timings {
public:
  /// `threads` is shared by the shapes of a region.
  Timings(Context& context, const ShapeRecord& record, VariantTable& variants,
          CallingThreads& threads)
      : context_(context), record_(record), variants_(variants), threads_(threads) {}

  void addSample(VariantId id, const dispatch::Sample& sample);

  /// What earlier runs or other ranks have measured.
  [[nodiscard]] const std::vector<protocol::Measurement>& inherited() const { return inherited_; }
  void inherit(std::vector<protocol::Measurement> measurements) {
    inherited_ = std::move(measurements);
  }
  /// This run's measurements and the inherited ones, on the scale of the run that timed the
  /// original.
  [[nodiscard]] std::vector<protocol::Measurement> measurements() const;
  /// A time in this run, divided by the same time in the run that timed the original.
  [[nodiscard]] double timeScale() const;

  /// The original's time as measured in any run, or else as predicted.
  [[nodiscard]] double originalNs() const;
  [[nodiscard]] bool originalMeasured() const;
  /// The same for a variant, on the scale of this run.
  [[nodiscard]] double expectedNs(VariantId id) const;
  /// Decides a comparison of the variant with the original that the exit cuts short.
  [[nodiscard]] bool losesToOriginalAtExit(VariantId id) const;

  /// The time of the shape's calls that were dispatched, summed over threads.
  [[nodiscard]] double watchedNs() const;
  /// The same with an estimate for the calls that were not.
  [[nodiscard]] double spentNs() const;
  /// The same, or if no call has ended, how long the first has been under way.
  [[nodiscard]] double spentOrRunningNs() const;
  /// How many threads call the region side by side. Sums over threads are that many times too long.
  [[nodiscard]] double concurrency() const;
  /// Whether the shape has taken enough of the run to be worth work at the exit.
  [[nodiscard]] bool mattersToRun() const;

  /// What dispatch adds to each call of a variant.
  [[nodiscard]] double dispatchNs() const;
  /// What a variant must save: the same with a margin, and with a share of the dispatch of other
  /// shapes' originals. While any shape runs a variant, the region cannot back off for them.
  [[nodiscard]] double chargedDispatchNs() const;
  /// What challengers have lost against the incumbent in rounds, summed over threads.
  [[nodiscard]] double trialNs() const { return trialNs_; }
  /// What variants have saved the application, net of dispatch. 0 unless the original was timed.
  [[nodiscard]] double measuredSavingNs() const;
  /// What they have saved against the first variant, for a shape whose original has not run.
  [[nodiscard]] double savingOverFirstNs() const;

private:
  [[nodiscard]] bool timedOriginalWell() const;
  [[nodiscard]] double mostSpeedup(VariantId id) const;
  [[nodiscard]] std::optional<double> measuredSpeedup(VariantId id) const;
  [[nodiscard]] double totalDispatchNs() const;

  Context& context_;
  const ShapeRecord& record_;
  VariantTable& variants_;
  CallingThreads& threads_;
  std::vector<protocol::Measurement> inherited_;
  double trialNs_ = 0;
  /// Its calls differ in their estimated work, so their mean times cannot be compared.
  bool sizesVary_ = false;
};

/// Null if the schedule was not measured.
const protocol::Measurement* findMeasurement(const std::vector<protocol::Measurement>& measurements,
                                             const std::string& schedule);

} // namespace loopswap::engine
