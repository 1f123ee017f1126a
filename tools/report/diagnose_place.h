// The reasons and advice that come from the profiler's samples.
#pragma once

#include "tools/report/obstacles.h"

namespace loopswap::report {

/// These make glibc keep the memory that a program frees.
inline constexpr std::string_view keepMemorySettings =
    "MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=-1";

/// Of the time that no shape includes.
Outcome outcomeOf(const SampledPlace& place);

/// Why that time was not tuned.
Finding findingOfPlace(const SampledPlace& place, const TracedRun& trace);

/// A region makes no system calls, so if much of its time is the operating system's, that is for
/// page faults.
std::optional<Finding> findPageFaults(const SampledPlace& place, const TracedRun& trace);

} // namespace loopswap::report
