// From samples whose places are known to the time of each place.
#pragma once

#include "tools/report/trace.h"

namespace loopswap::profile {

struct PlacedSample {
  /// Several if it is in regions that lie inside each other.
  std::vector<report::SampledPlace> places;
  /// Its part of the moment, which the threads that were awake share.
  double share = 1;
  double shareOfPreempted = 0; ///< The part of those that had no processor.
  bool inSystem = false;
  bool onMainThread = true;
  /// The thread had no work, and was spinning in the OpenMP runtime.
  bool isWaiting = false;
};

struct ProcessProfile {
  std::vector<report::SampledPlace> places;
  double preemptedNs = 0; ///< The part of its run for which the process waited for a processor.
};

/// OpenMP's threads spin while the main thread runs serial code. That time is the serial code's,
/// even if they are preempted. Only the rest of their waiting is the OpenMP runtime's own.
ProcessProfile addUpSamples(const std::vector<PlacedSample>& samples, double periodNs,
                            double preemptedNs);

} // namespace loopswap::profile
