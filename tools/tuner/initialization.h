#pragma once

#include "runtime/capture/capture.h"

#include <span>

namespace loopswap::tuner {

/// For each of one process's captures, says whether its loop only initializes. Such a loop ran a
/// few times, early, and took a small share of the time. It also either reads no array that it does
/// not write, or is followed mostly by loops that are called over and over.
std::vector<bool> findInitialization(std::span<const capture::Capture> captures);

} // namespace loopswap::tuner
