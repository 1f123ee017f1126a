#pragma once

#include <functional>

namespace loopswap::counters {

/// Binds the calling thread to each of its processors in turn, until `succeeds` is true there. On a
/// hybrid processor, events count on only one kind of core. The thread gets its mask back.
void untilOneProcessor(const std::function<bool()>& succeeds);

} // namespace loopswap::counters
