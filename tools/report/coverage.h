// Divides the whole time of a run by what became of the loops that took it.
#pragma once

#include "tools/report/diagnosis.h"

#include <array>

namespace loopswap::report {

/// The furthest comes first.
inline constexpr std::array allOutcomes{Outcome::Won, Outcome::NoGain, Outcome::NotTried,
                                        Outcome::Refused};

/// The shares of the outcomes and `elsewhere` sum to 1.
struct Coverage {
  /// The run's time, or that in loops if threads or estimates make it more.
  double wholeNs = 0;
  std::map<Outcome, double> shares;
  /// Outside any loop, in loops that are no region, and in regions that never got hot. A trace
  /// cannot tell these apart.
  double elsewhere = 1;
  /// The share whose outcome is known only from the estimates of unwatched time.
  double estimated = 0;

  [[nodiscard]] double shareOf(double ns) const { return wholeNs > 0 ? ns / wholeNs : 0; }
};

/// Time in an inner region counts once, under the furthest outcome of it and the regions around it.
Coverage coverageOf(const TracedRun& trace);

} // namespace loopswap::report
