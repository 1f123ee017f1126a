// This run's step in a search across runs.
//
// A run that is too brief to decide a comparison still gives one time, of the winner or of the
// challenger. At its exit it hands the search over: it adds that time to the history, which the
// store carries to the next run, and it may hold up the exit to compile the next challenger.
// tune::CrossRunSearch judges the history.
#pragma once

#include "runtime/engine/jobs/shape_jobs.h"
#include "runtime/engine/timing/shape_progress.h"
#include "runtime/tune/cross_run_search.h"

namespace loopswap::engine {

class CrossRunStep {
public:
  /// The two variants that are being compared across runs. Either may be this run's incumbent.
  struct Contenders {
    VariantId winner;
    VariantId challenger;
  };

  CrossRunStep(Context& context, const ShapeRecord& record, VariantTable& variants,
               const Timings& timings, ShapeProgress& progress, const ShapeJobs& jobs)
      : context_(context), record_(record), variants_(variants), timings_(timings),
        progress_(progress), jobs_(jobs) {}

  // What earlier runs left.

  /// Carries on from a stored history, and adds its credit to the budget.
  void inherit(const store::History& history);
  /// For a stored search that is not carried on. Keeps only its number of runs.
  void inheritRunCount(const store::History& history) { search_.history.runs = history.runs; }
  /// How long the stored search has lasted, in all earlier runs together.
  [[nodiscard]] double earlierSearchNs() const { return earlierSearchNs_; }
  void setEarlierSearchNs(double ns) { earlierSearchNs_ = ns; }
  void setComparison(Contenders comparison) { comparison_ = comparison; }

  // While the application runs.

  [[nodiscard]] const std::optional<Contenders>& comparison() const { return comparison_; }
  /// The incumbent, unless that is a challenger that only has this run.
  [[nodiscard]] VariantId winner() const {
    return comparison_ ? comparison_->winner : variants_.incumbent();
  }
  /// Drops the comparison, and returns it.
  std::optional<Contenders> cancelComparison() { return std::exchange(comparison_, {}); }
  /// This run has decided a comparison by itself, so it needs no other runs.
  void noteDecision();
  /// The regions inside the original make it this much faster than the planner knows.
  void setInnerSpeedup(double speedup) { innerSpeedup_ = speedup; }
  void notePromising() { search_.history.promising = true; }
  /// Goes on with a suspended search within this run, if it has been suspended for long enough.
  void resumeIfDue();
  /// Whether this run should compile a challenger for the next.
  [[nodiscard]] bool preparesNextRun() const;
  /// Whether earlier runs have shown that the worker gets nowhere in a run as brief as this.
  [[nodiscard]] bool isFutile() const { return search_.over() && isBrief(); }

  // At the exit.

  /// Adds this run to the history. Returns true if the stored entry is out of date although no swap
  /// or phase shows it.
  bool endRun();
  /// Whether the next run is to carry on the search.
  [[nodiscard]] bool handsOver() const { return exit_ != Exit::NoHandOver; }
  /// The part of the budget that is stored with this shape.
  void setCredit(double ns) { search_.history.creditNs = ns; }
  /// The history to store, with the challenger's object.
  [[nodiscard]] store::History history() const;

  [[nodiscard]] bool wantsCompileAtExit() const { return handsOver() && preparesNextRun(); }
  void beginCompileAtExit();
  [[nodiscard]] bool compilesAtExit() const { return exit_ == Exit::Compiling; }
  /// Whether the exit should still wait for that compile.
  [[nodiscard]] bool delaysExit() const;
  /// A variant has been linked. Once the search is handed over, it is the next run's challenger.
  void noteNewVariant(VariantId id);
  void stopCompileAtExit();
  /// Counts a compile that gave no challenger as a loss. Returns whether one was begun at all.
  bool concludeCompileAtExit();

private:
  enum class Exit : std::uint8_t {
    NoHandOver, ///< The run goes on, or has ended with nothing for the next one to carry on.
    HandedOver,
    Compiling,    ///< The search is handed over, and the exit waits for the next challenger.
    CompileEnded, ///< It waits no longer.
  };

  [[nodiscard]] bool isBrief() const;
  [[nodiscard]] bool winnerIsInDoubt() const;
  [[nodiscard]] bool losesToInnerNests() const;
  [[nodiscard]] std::optional<VariantId> undecidedVariant() const;
  /// Starts a comparison, unless one is under way or the search should end instead.
  void challengeWith(std::optional<VariantId> challenger);
  void handOver(bool winnerIsInDoubt);

  Context& context_;
  const ShapeRecord& record_;
  VariantTable& variants_;
  const Timings& timings_;
  ShapeProgress& progress_;
  const ShapeJobs& jobs_;
  tune::CrossRunSearch search_;
  std::optional<Contenders> comparison_;
  double earlierSearchNs_ = 0;
  double innerSpeedup_ = 1;
  bool decidedInThisRun_ = false;
  Exit exit_ = Exit::NoHandOver;
};

} // namespace loopswap::engine
