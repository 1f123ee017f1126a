#pragma once

#include "tools/report/trace.h"

#include <istream>
#include <limits>

namespace loopswap::report {

inline constexpr std::size_t everySample = std::numeric_limits<std::size_t>::max();

/// Reads the traces of one run's processes into one. A variant keeps at most `sampleLimit` evenly
/// spread samples from each process. A damaged line costs a warning; a file that is no trace of a
/// known version throws std::runtime_error.
TracedRun readTraces(const std::vector<std::string>& paths, std::size_t sampleLimit = 0);

/// The same from a stream, which may hold several traces one after another.
TracedRun readTrace(std::istream& in, const std::string& name, std::size_t sampleLimit = 0);

} // namespace loopswap::report
