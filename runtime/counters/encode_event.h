#pragma once

#include "runtime/counters/event_table.h"

namespace loopswap::counters {

/// Asks libpfm4, which is loaded by the first call: its tables would slow every program's start.
Encoded encodeEvent(const std::string& name);

} // namespace loopswap::counters
