#include "runtime/tune/statistics.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace loopswap::tune {
namespace {

/// The share that is cut from each end of the samples. A fifth is the usual choice for Yuen's test.
constexpr double trimmedShare = 0.2;
/// Until the samples show otherwise, times are taken to vary by 10%. That belief counts for as much
/// as two samples.
constexpr double priorNoise = 0.1;
constexpr double priorWeight = 2;

struct Trimmed {
  double count = 0;
  double mean = 0;
  double winsorizedSquares = 0;
};

Trimmed trimLogarithms(std::span<const double> times) {
  std::vector<double> logs;
  for (const double time : times) logs.push_back(std::log(std::max(time, 1.0)));
  std::ranges::sort(logs);
  const auto cut = static_cast<std::size_t>(trimmedShare * static_cast<double>(logs.size() + 1));
  const std::span kept = std::span(logs).subspan(cut, logs.size() - 2 * cut);

  Trimmed trimmed{.count = static_cast<double>(kept.size())};
  for (const double value : kept) trimmed.mean += value / trimmed.count;
  for (const double value : logs)
    trimmed.winsorizedSquares +=
        std::pow(std::clamp(value, kept.front(), kept.back()) - trimmed.mean, 2);
  return trimmed;
}

} // namespace

Estimate estimateMedian(std::span<const double> times) {
  std::vector<double> sorted(times.begin(), times.end());
  std::ranges::sort(sorted);
  const std::size_t count = sorted.size();
  // The number of samples below the true median is binomial, with a deviation of sqrt(n) / 2.
  const auto n = static_cast<double>(count);
  const auto outside = static_cast<std::size_t>(std::max(0.0, n / 2 - 0.98 * std::sqrt(n) - 0.5));
  return {(sorted[(count - 1) / 2] + sorted[count / 2]) / 2, sorted[outside],
          sorted[count - 1 - outside]};
}

Gain estimateGain(std::span<const double> incumbent, std::span<const double> challenger) {
  const Trimmed a = trimLogarithms(incumbent);
  const Trimmed b = trimLogarithms(challenger);
  const double variance =
      (a.winsorizedSquares + b.winsorizedSquares + priorWeight * priorNoise * priorNoise) /
      (a.count + b.count - 2 + priorWeight);
  return {a.mean - b.mean, std::sqrt(variance * (1 / a.count + 1 / b.count))};
}

} // namespace loopswap::tune
