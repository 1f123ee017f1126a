// The time estimate is fitted on other machines than the user's. This finds the factor by which it
// is off here, from the variants that have been timed.
#pragma once

#include <map>
#include <string>

namespace loopswap::tune {

class EstimateCorrection {
public:
  /// Replaces what was known of the shape. The estimate is without any correction.
  void note(const std::string& region, const std::string& shape, double estimatedNs,
            double measuredNs);

  /// For a new shape of the region. The region's other shapes tell most about it, so other regions
  /// count only if it has none. The factor is 1 if nothing is known.
  [[nodiscard]] double factorFor(const std::string& region) const;

private:
  /// The logarithms of measured over estimated time, by region and then by shape.
  std::map<std::string, std::map<std::string, double>> errors_;
};

} // namespace loopswap::tune
