// How a region's bitcode and its variants speak of side exits: the rare ways out of a nest, to a
// failure, a warning or a call that is switched off. A variant first checks that the call would
// take none of them. If it would, the variant has changed nothing, and the original runs.
#pragma once

#include "protocol/embedded_region.h"

namespace loopswap::protocol {

/// The exit number of a variant that has left the call to the original. In a region's bitcode it
/// stands for code that the copy lacks, and that no variant may reach.
inline constexpr std::int32_t declinedExit = runOriginal;

/// On the `ret` of an ordinary exit that leads to a failure. A variant may take this exit or treat
/// it as a side exit.
inline constexpr const char* failureMetadataName = "loopswap.failure";

} // namespace loopswap::protocol
