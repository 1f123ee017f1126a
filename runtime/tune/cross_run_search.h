// A search across runs. A run that is too brief for a duel times one variant, and may compile the
// next challenger beside it. The store carries both to the next run.
#pragma once

#include "runtime/store/entry.h"

namespace loopswap::tune {

/// Which of the entry's variants this run is to use: its winner, or its challenger.
const protocol::CompiledVariant& runnerOf(const store::Entry& entry, bool adapts);

class CrossRunSearch {
public:
  [[nodiscard]] bool over() const;
  void giveUp();
  /// The run ended before a challenger was ready.
  void noteFailure() { ++history.losses; }

  void openDuel();
  /// The times of one run; 0 for a side that did not run.
  void record(double winnerNs, double challengerNs);
  /// Ends the duel if the runs so far decide it, and says whether the challenger won. The
  /// original needs no margin to win.
  std::optional<bool> judge(bool originalChallenges);

  /// Its `challenger` is left to the owner.
  store::History history;
};

} // namespace loopswap::tune
