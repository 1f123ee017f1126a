#pragma once

#include "protocol/messages.h"

#include <map>

namespace loopswap::tuner {

/// The schedules that a search has taken from the planner or the store, and their times.
class TrialLog {
public:
  /// These are compiled at once. The planner hears their times before it chooses more.
  static constexpr unsigned batchSize = 4;

  /// `ns` is 0 if it has no time.
  void record(const std::string& schedule, double ns) { times_[schedule] = ns; }
  /// Records the first few new candidates, with no time yet, and gives their schedules.
  std::vector<std::string> takeBatch(const std::vector<protocol::Candidate>& candidates);

  /// For the planner, which offers none of them again.
  [[nodiscard]] std::vector<protocol::Measurement> all() const;
  /// Those with a time, fastest first.
  [[nodiscard]] std::vector<protocol::Measurement> measurements() const;

private:
  std::map<std::string, double> times_;
};

} // namespace loopswap::tuner
