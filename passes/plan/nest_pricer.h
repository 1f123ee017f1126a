#pragma once

#include "passes/cost/estimate_time.h"
#include "passes/plan/legality_cache.h"
#include "passes/plan/recipe.h"

namespace loopswap {

/// Tries recipes on one nest, with the others left as they are, and prices it without them, so that
/// the effort grows only linearly with the number of nests.
class NestPricer {
public:
  NestPricer(const Tree& tree, Nest nest, LegalityCache& legality, const Machine& machine);

  [[nodiscard]] const Nest& nest() const { return nest_; }
  /// The recipe, repaired if it needs that. The answer is shared by recipes that differ in sizes.
  std::optional<Recipe> legalized(const Recipe& recipe);
  /// Nanoseconds; empty if the recipe does not apply.
  std::optional<double> price(const Recipe& recipe);

private:
  [[nodiscard]] Schedule commandsOf(const Recipe& recipe) const;

  [[nodiscard]] bool isLegalInPlace(const Recipe& recipe) const;

  Nest nest_;
  Tree alone_;
  LegalityCache& legality_;
  const Machine& machine_;
  /// A legal recipe for each order, jammed loop, vector loop and parallel loop, if there is one.
  std::map<std::tuple<Names, std::string, std::string, std::string>, std::optional<Recipe>> legal_;
  std::map<std::string, std::optional<double>> prices_;
};

} // namespace loopswap
