#pragma once

#include "passes/analysis/dependences.h"
#include "protocol/messages.h"

namespace loopswap {

/// Why each loop that cannot run in vector lanes cannot, by source line.
std::vector<protocol::Remark> remarksOn(const Tree& tree, const Dependences& dependences);

} // namespace loopswap
