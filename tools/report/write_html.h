#pragma once

#include "tools/report/trace.h"

#include <ostream>

namespace loopswap::report {

/// Enough samples of one variant to draw it.
inline constexpr std::size_t htmlSampleLimit = 1024;

/// One page that needs no network. Sources are also looked for under `sourceDirectories`. If the
/// trace is from this host, measuring the roofline takes a moment.
void writeHtml(std::ostream& out, const TracedRun& trace,
               const std::vector<std::string>& sourceDirectories);

} // namespace loopswap::report
