#pragma once

#include "passes/tree/tree.h"
#include "protocol/embedded_region.h"

#include <span>

namespace loopswap {

/// The loop tree of an embedded region for one shape: Size inputs are folded to their values in
/// `inputs`, and Bound inputs become parameters whose typical values those are. The tree's
/// assumptions hold for `inputs`. May be called from several threads at once.
///
/// Throws an Error that gives the source line and the reason if the region cannot be represented.
Tree raiseRegion(std::span<const std::uint8_t> bitcode, std::span<const protocol::InputRole> roles,
                 std::span<const protocol::Word> inputs);

} // namespace loopswap
