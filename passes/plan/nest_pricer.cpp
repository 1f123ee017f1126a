#include "passes/plan/nest_pricer.h"

#include "passes/plan/recipe_ideas.h"
#include "passes/transform/apply_schedule.h"
#include "passes/tree/error.h"

#include <algorithm>

namespace loopswap {

NestPricer::NestPricer(const Tree& tree, Nest nest, LegalityCache& legality, const Machine& machine)
    : nest_(std::move(nest)), alone_(isolateLoop(tree, nest_.loops.back().counter)),
      legality_(legality), machine_(machine) {}

Schedule NestPricer::commandsOf(const Recipe& recipe) const {
  return combine({{&nest_, &recipe}}).value_or(Schedule{});
}

bool NestPricer::isLegalInPlace(const Recipe& recipe) const {
  const Schedule schedule = commandsOf(recipe);
  const auto isUntouched = [&](const NestLoop& loop) {
    return std::ranges::none_of(schedule, [&](const Command& command) {
      return command.arguments.front().uses(loop.counter);
    });
  };
  const auto outermost = std::find_if_not(nest_.loops.begin(), nest_.loops.end() - 1, isUntouched);
  return legality_.allows(schedule, outermost->counter);
}

std::optional<Recipe> NestPricer::legalized(const Recipe& recipe) {
  Recipe bare{.order = recipe.orderIn(nest_)};
  const bool jams = recipe.jam > 1;
  const bool plain = !jams && recipe.vectorLoop.empty() && recipe.parallelLoop.empty();
  if (!plain && !legalized(bare)) return std::nullopt;
  // Moving more cannot help a move that is illegal by itself.
  bare.vectorLoop = recipe.vectorLoop;
  bare.shape = recipe.shape;
  if (jams && !bare.vectorLoop.empty() && !legalized(bare)) return std::nullopt;
  auto [entry, added] = legal_.try_emplace(
      {bare.order, jams ? recipe.jamLoop : "", recipe.vectorLoop, recipe.parallelLoop});
  if (added) {
    std::vector<Recipe> attempts = repairsOf(recipe, nest_);
    attempts.insert(attempts.begin(), recipe);
    for (const Recipe& attempt : attempts)
      if (!entry->second && isLegalInPlace(attempt)) entry->second = attempt;
  }
  if (!entry->second) return std::nullopt;
  Recipe repaired = recipe;
  repaired.enablers = entry->second->enablers;
  repaired.ownLoopsOnly = entry->second->ownLoopsOnly;
  return repaired;
}

std::optional<double> NestPricer::price(const Recipe& recipe) {
  Schedule schedule = commandsOf(recipe);
  auto [entry, added] = prices_.try_emplace(printSchedule(schedule));
  if (added)
    refusalOf([&, &price = entry->second] {
      const Tree finished = arrangeStorageWherePossible(reorderLoops(alone_, schedule), schedule);
      price = estimateTime(finished, predictMisses(finished, machine_.caches, machine_.inputs),
                           machine_);
    });
  return entry->second;
}

} // namespace loopswap
