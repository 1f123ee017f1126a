#pragma once

#include "passes/cost/estimate_time.h"
#include "passes/plan/search/legality_cache.h"
#include "passes/plan/space/nest_config.h"

namespace loopswap {

/// Tries configurations on one nest, with the others left as they are, and prices it without them,
/// so that the effort grows only linearly with the number of nests.
class NestPricer {
public:
  /// `names` are those of `tree`. The nest, the cache and the machine must outlive it.
  NestPricer(const Tree& tree, NameSupply names, const Nest& nest, LegalityCache& legality,
             const Machine& machine);

  [[nodiscard]] std::optional<Schedule> commandsOf(const NestConfig& config) const;
  /// The configuration, repaired if it needs that. Those that differ only in sizes share an answer.
  std::optional<NestConfig> legalized(const NestConfig& config);
  /// Nanoseconds; empty if its commands do not apply.
  std::optional<double> price(const NestConfig& config);

private:
  [[nodiscard]] bool isLegalInPlace(const NestConfig& config) const;
  [[nodiscard]] std::optional<NestConfig> firstLegalRepair(const NestConfig& config) const;

  const Nest& nest_;
  NameSupply names_;
  Tree alone_;
  LegalityCache& legality_;
  const Machine& machine_;
  /// A legal configuration with those moves, if there is any.
  std::map<NestConfig::Moves, std::optional<NestConfig>> legal_;
  std::map<std::string, std::optional<double>> prices_;
};

} // namespace loopswap
