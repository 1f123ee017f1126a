#pragma once

#include "passes/analysis/dependences.h"
#include "passes/plan/recipe_ideas.h"

namespace loopswap {

/// A recipe for each nest of a `NestSearch`.
using Recipes = std::vector<Recipe>;

struct PricedRecipes {
  Recipes recipes;
  double ns = 0;
};

/// Chooses recipes for the nests of one restructured tree. A change to one nest is priced on the
/// part of the tree that it touches, so the effort grows only linearly with the number of nests.
class NestSearch {
public:
  NestSearch(const Tree& tree, Schedule restructuring, const Dependences& dependences,
             const Machine& machine);

  /// The best combination found, and then others that run one nest in a different way.
  std::vector<PricedRecipes> explore();
  /// Legal combinations one knob away from `from`.
  std::vector<PricedRecipes> neighbours(const PricedRecipes& from);
  /// Empty if the recipes do not go together.
  [[nodiscard]] std::optional<Schedule> scheduleFor(const Recipes& recipes) const;

private:
  struct Price {
    double ns = 0;
    bool breaksDependence = false;
    [[nodiscard]] bool valid() const { return ns > 0; }
  };

  Price priceOfPart(const Recipes& recipes, const std::string& root);
  /// The total with one recipe replaced.
  Price priceOfChange(const PricedRecipes& from, std::size_t nest, const Recipe& recipe);
  [[nodiscard]] std::string outermostTouched(const Recipes& recipes, std::size_t nest) const;
  std::optional<PricedRecipes> firstLegal(const PricedRecipes& from, std::size_t nest,
                                          const Recipe& recipe);
  PricedRecipes bestOf(PricedRecipes from, std::size_t nest, const std::vector<Recipe>& changes);

  Schedule restructuring_;
  Tree tree_;
  const Dependences& dependences_;
  const Machine& machine_;
  std::vector<Nest> nests_;
  std::map<std::pair<std::string, std::string>, Price> prices_;
};

} // namespace loopswap
