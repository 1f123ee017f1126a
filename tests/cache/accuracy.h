#pragma once

#include "tests/cache/corpus.h"

namespace loopswap::corpus {

struct Comparison {
  double predicted = 0;
  double simulated = 0;
  /// Over 0.1% of the accesses miss, by either account.
  bool counts = false;
  [[nodiscard]] double error() const;
};

/// For each level and then the TLB, against a simulation of whole calls.
std::vector<Comparison> compare(const Instance& instance, const CacheGeometry& caches);

/// The value that a share of the values do not exceed; 0 if there are none.
double quantile(std::vector<double> values, double share);

/// Named series of figures.
using Series = std::map<std::string, std::vector<double>>;

void printSummary(const Series& series);

} // namespace loopswap::corpus
