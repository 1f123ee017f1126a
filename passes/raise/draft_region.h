#pragma once

#include "passes/raise/draft.h"
#include "passes/raise/prepare.h"

namespace loopswap::raising {

/// Lays out the blocks of a prepared region one after another, each under the condition on which
/// it runs. `draft` comes with its parameters, and gets its arrays, items and assumptions.
void draftRegion(const Analyses& analyses, Draft& draft);

} // namespace loopswap::raising
