#pragma once

#include "tools/report/trace.h"

namespace loopswap::report {

/// Reconciles one process's samples with the times that its runtime took. What the samples
/// show beyond those times becomes the shapes' `unwatchedNs`, or else the place's `untimedNs`.
void applyProfile(TracedRun& trace);

} // namespace loopswap::report
