// The part of a guard that reads the application's index arrays, to bound subscripts taken from
// them.
#pragma once

#include "protocol/embedded_region.h"
#include "protocol/guard.h"

#include <array>

namespace loopswap::dispatch {

using Findings = std::array<std::int64_t, 2 * protocol::maxInspections>;

/// False on overflow. `findings` may be null if the sum uses none.
bool evaluate(const protocol::InputSum& sum, const protocol::Word* frame, const Findings* findings,
              std::int64_t& value) noexcept;

/// Runs a guard's inspections, which read the application's memory. False on overflow, or if one
/// of `inspectedNonNegative` fails.
bool inspectIndices(const protocol::Guard& guard, const protocol::Word* frame,
                    Findings& findings) noexcept;

/// Roughly how long that takes. It reads nothing but the frame.
double inspectionCostNs(const protocol::Guard& guard, const protocol::Word* frame);

} // namespace loopswap::dispatch
