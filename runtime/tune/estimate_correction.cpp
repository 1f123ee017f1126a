#include "runtime/tune/estimate_correction.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace loopswap::tune {
namespace {

/// A few other regions may have errors of their own, so this many with none are counted beside
/// them.
constexpr std::size_t priorRegions = 2;
/// A larger error comes from something that the model lacks, such as page faults.
constexpr double largestFactor = 4;

double medianOf(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

double medianOf(const std::map<std::string, double>& byShape) {
  std::vector<double> errors;
  errors.reserve(byShape.size());
  for (const auto& [shape, error] : byShape) errors.push_back(error);
  return medianOf(std::move(errors));
}

} // namespace

void EstimateCorrection::note(const std::string& region, const std::string& shape,
                              double estimatedNs, double measuredNs) {
  if (const double error = std::log(measuredNs / estimatedNs); std::isfinite(error))
    errors_[region][shape] = error;
}

double EstimateCorrection::factorFor(const std::string& region) const {
  std::vector<double> errors;
  if (const auto own = errors_.find(region); own != errors_.end()) {
    errors = {medianOf(own->second)};
  } else {
    errors.resize(priorRegions);
    for (const auto& [other, byShape] : errors_) errors.push_back(medianOf(byShape));
  }
  return std::clamp(std::exp(medianOf(std::move(errors))), 1 / largestFactor, largestFactor);
}

} // namespace loopswap::tune
