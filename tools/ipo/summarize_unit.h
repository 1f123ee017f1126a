// Reads from a unit's saved IR what it offers to other units, and what it might want of them.
#pragma once

#include "tools/ipo/unit.h"

namespace loopswap::ipo {

/// In instructions before any optimization, which leaves about a third of them. No region could
/// hold more.
inline constexpr unsigned largestImport = 45000;

/// Fills in all that follows `unit.contents`. Throws std::runtime_error.
void summarize(Unit& unit);

} // namespace loopswap::ipo
