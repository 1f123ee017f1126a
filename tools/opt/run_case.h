#pragma once

#include "tools/opt/cases.h"

namespace loopswap {
struct Pass;
} // namespace loopswap

namespace loopswap::opt {

/// Elapsed seconds, summed over all cases. The order of the keys is that of the list of passes.
using PassTimes = std::map<const Pass*, double>;

/// Runs the passes on one program, prints to stdout and makes the checks, as the options say.
/// Returns why the case failed, or an empty string. Throws a BadInput error for a wrong option.
std::string runCase(const InputCase& input, const Options& options, PassTimes& times);

} // namespace loopswap::opt
