#pragma once

#include "tools/profile/sampler.h"

namespace loopswap::profile {

/// Adds a `profile` record to each of the trace files whose process has ended on this host. It says
/// where the samples fell, or why that is not known.
void appendProfiles(const Recording& recording, const std::vector<std::string>& traces);

} // namespace loopswap::profile
