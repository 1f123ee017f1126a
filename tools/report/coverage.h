// Divides the whole time of a run by what became of the loops that took it.
#pragma once

#include "tools/report/diagnosis.h"

#include <array>

namespace loopswap::report {

/// The furthest comes first.
inline constexpr std::array allOutcomes{Outcome::Won,     Outcome::NoGain,   Outcome::NotTried,
                                        Outcome::Refused, Outcome::NoRegion, Outcome::OutsideLoops};

/// The shares of the outcomes and `elsewhere` sum to 1.
struct Coverage {
  /// The run's time without its waits for a processor, or that in loops if threads or estimates
  /// make it more.
  double wholeNs = 0;
  std::map<Outcome, double> shares;
  /// What neither the runtime timed nor the profiler placed. Without a profile, that is all time
  /// outside the hot shapes.
  double elsewhere = 1;
  /// The share whose outcome is known only from samples.
  double estimated = 0;
  bool hasProfile = false;

  [[nodiscard]] double shareOf(double ns) const { return wholeNs > 0 ? ns / wholeNs : 0; }
};

/// Time in an inner region counts once, under the furthest outcome of it and the regions around it.
Coverage coverageOf(const TracedRun& trace);

/// Sentences on what the program and its tuning lost to busy processors. Empty if that was little.
std::string noteOnBusyProcessors(const TracedRun& trace);

/// For a run without a profile: a sentence on how to divide `elsewhere`, or on why it cannot be.
std::string noteOnElsewhere(const TracedRun& trace);

} // namespace loopswap::report
