// The search across runs, for programs that end too soon to decide a comparison. Each run times
// either the winner or the challenger, which gives one sample, and may compile the next challenger
// meanwhile. The store carries the samples and the challenger to the next run, and the test in
// comparison.h decides between them.
#pragma once

#include "runtime/store/entry.h"

namespace loopswap::tune {

/// Which of the entry's variants this run is to use: its winner, or its challenger. A run that does
/// not adapt always uses the winner.
const protocol::CompiledVariant& runnerOf(const store::Entry& entry, bool adapts);

class CrossRunSearch {
public:
  /// Whether so many challengers in a row have lost that no more are worth compiling.
  [[nodiscard]] bool over() const;
  void giveUp();
  /// The run ended before a challenger was ready, which counts as a loss.
  void noteFailure() { ++history.losses; }

  /// Starts the comparison with a new challenger.
  void startComparison();
  /// Adds the times of one run. A side that did not run has 0.
  void record(double winnerNs, double challengerNs);
  /// Ends the comparison if the runs so far decide it, and says whether the challenger won.
  std::optional<bool> judge(bool originalChallenges);

  /// The owner of the search fills in the history's `challenger`.
  store::History history;
};

} // namespace loopswap::tune
