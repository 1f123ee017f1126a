// Bounds on the time of a call, from the count of instructions that the plugin estimates for it.
#pragma once

#include "runtime/dispatch/engine_channel.h"

#include <algorithm>

namespace loopswap::dispatch {

/// The estimate counts instructions before any optimization, so their time varies widely.
inline constexpr double mostNsPerWork = 0.25;
inline constexpr double leastNsPerScalarWork = 0.03;
inline constexpr double leastNsPerVectorWork = 0.007;

/// In instructions, or 0 if the region has no estimate.
inline double workOf(const Region& region, const Word* frame) {
  return region.descriptor.estimateWork ? region.descriptor.estimateWork(frame) : 0;
}

inline Nanoseconds timeOfWork(double work, double nsPerWork) {
  return static_cast<Nanoseconds>(std::min<double>(work * nsPerWork, longestWait));
}

/// The original is very unlikely to do this work any sooner.
inline Nanoseconds leastTimeOf(const Region& region, double work) {
  if ((region.descriptor.flags & protocol::MaySkipWork) != 0) return 0;
  const bool scalar = (region.descriptor.flags & protocol::OriginalIsScalar) != 0;
  return timeOfWork(work, scalar ? leastNsPerScalarWork : leastNsPerVectorWork);
}

} // namespace loopswap::dispatch
