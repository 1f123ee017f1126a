#pragma once

#include "passes/analysis/dependences.h"
#include "protocol/messages.h"

namespace loopswap {

/// How two kinds of remark end.
inline constexpr std::string_view endsOnDataRemark =
    "ends on a test of its data, so it stays in order";
inline constexpr std::string_view fastModeRemark = "LOOPSWAP_FP=fast would allow it";

/// Why each loop that cannot run in vector lanes cannot, by source line.
std::vector<protocol::Remark> remarksOn(const Tree& tree, const Dependences& dependences);

} // namespace loopswap
