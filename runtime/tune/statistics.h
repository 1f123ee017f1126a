// Robust statistics of call times.
#pragma once

#include <span>

namespace loopswap::tune {

/// A median and its 95% interval.
struct Estimate {
  double median = 0;
  double low = 0;
  double high = 0;
};

/// `times` must not be empty.
Estimate estimateMedian(std::span<const double> times);

/// How much faster a challenger is, as the logarithm of the ratio of the times.
struct Gain {
  double value = 0;
  double standardError = 0;
};

/// Yuen's comparison of trimmed means, in which disturbed samples count for little. A prior on the
/// noise keeps two or three samples that happen to agree from proving anything. Neither side may be
/// empty. comparison.h makes decisions from the result.
Gain estimateGain(std::span<const double> incumbent, std::span<const double> challenger);

} // namespace loopswap::tune
