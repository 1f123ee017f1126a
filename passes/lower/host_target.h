// What LLVM knows of particular processors. lower.h gives the whole target of this machine.
#pragma once

#include "passes/tree/target.h"

namespace loopswap {

/// From LLVM's scheduling model of a CPU of this machine's architecture, such as "znver3". Empty if
/// there is no model that the cost model can trust.
std::vector<InstructionTiming> instructionTimingsOf(const std::string& cpu);

} // namespace loopswap
