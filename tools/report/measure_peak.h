// The best that one thread of this machine can do. Each figure is the best seen in `seconds`.
#pragma once

#include <cstddef>

namespace loopswap::report {

/// In double precision, with the widest multiply-add. Single precision is twice this.
double peakGigaflops(double seconds);

/// Reading an array of this size in order, again and again.
double streamGigabytesPerSecond(std::size_t bytes, double seconds);

} // namespace loopswap::report
