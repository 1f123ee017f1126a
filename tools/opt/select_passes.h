// From the names on the command line to passes. An unknown name throws a BadInput error.
#pragma once

#include "passes/pipeline.h"
#include "tools/opt/options.h"

namespace loopswap::opt {

/// Those that `--passes` and `--stop-after` ask for, in order. A tree is not raised by default.
std::vector<const Pass*> passesToRun(const Options& options, bool inputIsTree);

/// Those that `--print-after` names. A group stands for its last pass. Each must be among `run`.
std::set<const Pass*> passesToPrintAfter(const Options& options,
                                         const std::vector<const Pass*>& run);

/// Each group, and under it its passes.
std::string listPasses();

} // namespace loopswap::opt
