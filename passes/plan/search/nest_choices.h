#pragma once

#include "passes/plan/generators/starting_configs.h"
#include "passes/plan/search/nest_pricer.h"

#include <deque>

namespace loopswap {

/// The starting configurations of one nest and their prices, found a step at a time.
class NestChoices {
public:
  struct Choice {
    NestConfig config;
    double ns = 0;
  };

  /// All but `legalized` must outlive it.
  NestChoices(const Nest& nest, const Machine& machine, NestPricer& pricer, Legalizer legalized);

  /// Prices one configuration, or generates a few. The first keeps the loops as they are. If a step
  /// throws, there are no more.
  void step();

  [[nodiscard]] bool isStarted() const { return started_; }
  /// Whether some configuration with lanes has a price.
  [[nodiscard]] bool hasLanes() const { return hasLanes_; }
  [[nodiscard]] bool isFinished() const { return unpriced_.empty() && families_.empty(); }

  [[nodiscard]] const std::vector<Choice>& cheapestFirst() const { return choices_; }
  /// 0 if nothing has a price.
  [[nodiscard]] double leastNs() const { return choices_.empty() ? 0 : choices_.front().ns; }

private:
  void price(const NestConfig& config);
  void add(const NestConfig& config, double ns);

  const Nest& nest_;
  const Machine& machine_;
  NestPricer& pricer_;
  Legalizer legalized_;
  std::deque<ConfigFamily> families_;
  std::deque<NestConfig> unpriced_{NestConfig{}};
  std::vector<Choice> choices_;
  double penalty_ = 1;
  bool started_ = false;
  bool hasLanes_ = false;
};

} // namespace loopswap
