#pragma once

#include "passes/analysis/effort.h"
#include "passes/transform/schedule.h"
#include "passes/tree/error.h"
#include "protocol/messages.h"

#include <functional>

namespace loopswap {

/// Keeps the reasons for which the planner left schedules out, for the user's report.
class RefusalLog {
public:
  /// `stepSeconds` is the processor time that one attempt may spend on analysis.
  explicit RefusalLog(double stepSeconds = EffortLimit::defaultSeconds)
      : stepSeconds_(stepSeconds) {}

  /// Hundreds of schedules break the same few dependences, so only the first one for each reason is
  /// kept, and only so many reasons.
  void note(const Schedule& schedule, const Error& error);

  /// Runs one step of planning under its own `EffortLimit`. If it is refused or runs out of time,
  /// notes that for `subject` and returns false. The step may change `subject` as it goes. A step
  /// that has had all its time would need as much again, so callers do not repeat it.
  bool attempt(const Schedule& subject, const std::function<void()>& step);

  /// Those noted since the last call.
  std::vector<protocol::Refusal> take();

private:
  double stepSeconds_;
  /// Apart, so that illegal schedules cannot hide that the analysis gave up on others.
  std::set<std::string> illegalReasons_;
  std::set<std::string> unknownReasons_;
  std::vector<protocol::Refusal> news_;
};

} // namespace loopswap
