// Where the search for a shape's fastest variant moves forward. LiveSearch does so within a run:
// between rounds it has the tournament judge, swaps in the winner, frees the losers, and picks what
// is compared next. CrossRunStep does so for runs that are too brief for that. Whether and when
// either is asked to go on is up to the shape's policy, in ../policies.
#pragma once

#include "runtime/engine/search/cross_run_step.h"

namespace loopswap::engine {

class LiveSearch {
public:
  LiveSearch(Context& context, const ShapeRecord& record, VariantTable& variants,
             const Timings& timings, ShapeProgress& progress, tune::Search& candidates,
             CrossRunStep& crossRun)
      : context_(context), record_(record), variants_(variants), timings_(timings),
        progress_(progress), candidates_(candidates), crossRun_(crossRun) {}

  /// Acts on the tournament's decision: swaps, and frees the code of all but the best losers.
  void applyDecision(const tune::Decision& decision);
  /// Counts each variant whose time has become known as one result of the search.
  void countResults();

  /// Every winner is compared with the original in each run that is long enough, since it may have
  /// been installed on a prediction, or have won under other conditions.
  void recallOriginalIfDue();
  /// Another rank has timed the original, so this one need not.
  void skipRecallOfOriginal() { originalRecalled_ = true; }

  /// Searches again if the search has settled, with the best losers as challengers.
  void reopen(const std::string& reason);
  /// Whether a first call that runs in pieces can afford more trials. It is true of any other call.
  [[nodiscard]] bool firstCallAffordsTrials() const;

private:
  Context& context_;
  const ShapeRecord& record_;
  VariantTable& variants_;
  const Timings& timings_;
  ShapeProgress& progress_;
  tune::Search& candidates_;
  CrossRunStep& crossRun_;
  bool originalRecalled_ = false;
};

} // namespace loopswap::engine
