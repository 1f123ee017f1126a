#pragma once

#include "protocol/messages.h"

#include <string>

namespace loopswap::worker {

/// The reason and the advice that a report would give if this shape kept its original, as far as
/// they are known without running it. `line` is the region's.
std::string reasonAndAdvice(const protocol::ShapeDescription& description, std::int64_t line);

} // namespace loopswap::worker
