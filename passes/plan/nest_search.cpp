#include "passes/plan/nest_search.h"

#include "passes/analysis/check_legality.h"
#include "passes/transform/apply_schedule.h"
#include "passes/tree/error.h"

#include <algorithm>

namespace loopswap {
namespace {

/// A change must promise this much before it displaces a simpler recipe.
constexpr double leastGain = 0.985;
/// Nests with less of the work get one good recipe, and no alternatives.
constexpr double leastShareForAlternatives = 0.08;

PricedRecipes changed(PricedRecipes from, std::size_t nest, const Recipe& recipe, double ns) {
  from.recipes[nest] = recipe;
  from.ns = ns;
  return from;
}

} // namespace

NestSearch::NestSearch(const Tree& tree, Schedule restructuring, const Dependences& dependences,
                       const Machine& machine)
    : restructuring_(std::move(restructuring)), tree_(reorderLoops(tree, restructuring_)),
      dependences_(dependences), machine_(machine), nests_(findNests(tree_)) {}

std::optional<Schedule> NestSearch::scheduleFor(const Recipes& recipes) const {
  std::vector<std::pair<const Nest*, const Recipe*>> all;
  all.reserve(nests_.size());
  for (std::size_t index = 0; index < nests_.size(); ++index)
    all.emplace_back(&nests_[index], &recipes[index]);
  std::optional<Schedule> schedule = combine(all);
  if (schedule) schedule->insert(schedule->begin(), restructuring_.begin(), restructuring_.end());
  return schedule;
}

/// An empty root means the whole tree.
NestSearch::Price NestSearch::priceOfPart(const Recipes& recipes, const std::string& root) {
  std::vector<std::pair<const Nest*, const Recipe*>> inside;
  for (std::size_t index = 0; index < nests_.size(); ++index)
    if (root.empty() || nests_[index].has(root))
      inside.emplace_back(&nests_[index], &recipes[index]);
  const std::optional<Schedule> schedule = combine(inside);
  if (!schedule) return {};
  auto [entry, added] = prices_.try_emplace({root, printSchedule(*schedule)});
  if (!added) return entry->second;
  try {
    const Tree reordered = reorderLoops(root.empty() ? tree_ : isolateLoop(tree_, root), *schedule);
    if (!schedule->empty() && findBrokenDependence(reordered, dependences_) != nullptr)
      return entry->second = {.breaksDependence = true};
    Schedule applied = *schedule;
    const Tree finished = arrangeStorageWherePossible(reordered, applied);
    entry->second.ns = std::max(
        1e-3, estimateTime(finished, predictMisses(finished, machine_.caches, machine_.inputs),
                           machine_));
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::Bug) throw;
  }
  return entry->second;
}

std::string NestSearch::outermostTouched(const Recipes& recipes, std::size_t nest) const {
  std::set<std::string> touched;
  for (std::size_t index = 0; index < nests_.size(); ++index)
    for (const Command& command : combine({{&nests_[index], &recipes[index]}}).value_or(Schedule{}))
      touched.insert(command.arguments.front().text());
  const std::vector<NestLoop>& loops = nests_[nest].loops;
  const auto root = std::find_if(loops.begin(), loops.end() - 1, [&](const NestLoop& loop) {
    return touched.contains(loop.counter);
  });
  // Lifting a loop changes its parent's body.
  const auto lifts = [](const Command& command) { return command.name == "lift"; };
  const bool parentToo = root == loops.end() - 1 && root != loops.begin() &&
                         std::ranges::any_of(recipes[nest].enablers, lifts);
  return (parentToo ? root - 1 : root)->counter;
}

NestSearch::Price NestSearch::priceOfChange(const PricedRecipes& from, std::size_t nest,
                                            const Recipe& recipe) {
  const Recipes recipes = changed(from, nest, recipe, 0).recipes;
  const Names counters = nests_[nest].counters();
  const std::string root =
      *std::min(std::ranges::find(counters, outermostTouched(recipes, nest)),
                std::ranges::find(counters, outermostTouched(from.recipes, nest)));
  const Price after = priceOfPart(recipes, root);
  if (!after.valid()) return after;
  // A part alone can cost more than it does in the whole, where its neighbours warm the cache.
  const double before = priceOfPart(from.recipes, root).ns;
  return {before < from.ns ? from.ns - before + after.ns : from.ns * after.ns / before};
}

std::optional<PricedRecipes> NestSearch::firstLegal(const PricedRecipes& from, std::size_t nest,
                                                    const Recipe& recipe) {
  const Price price = priceOfChange(from, nest, recipe);
  if (price.valid()) return changed(from, nest, recipe, price.ns);
  if (!price.breaksDependence) return std::nullopt;
  for (const Recipe& repaired : repairsOf(recipe, nests_[nest]))
    if (const Price other = priceOfChange(from, nest, repaired); other.valid())
      return changed(from, nest, repaired, other.ns);
  return std::nullopt;
}

PricedRecipes NestSearch::bestOf(PricedRecipes from, std::size_t nest,
                                 const std::vector<Recipe>& changes) {
  for (const Recipe& recipe : changes) {
    const Price price = priceOfChange(from, nest, recipe);
    if (price.valid() && price.ns < from.ns * leastGain)
      from = changed(from, nest, recipe, price.ns);
  }
  return from;
}

std::vector<PricedRecipes> NestSearch::explore() {
  PricedRecipes best{Recipes(nests_.size())};
  best.ns = priceOfPart(best.recipes, "").ns;
  if (best.ns <= 0) return {};
  std::vector<std::vector<Recipe>> legal(nests_.size());
  for (std::size_t nest = 0; nest < nests_.size(); ++nest) {
    const PricedRecipes start = best;
    for (const Recipe& recipe : startingRecipes(nests_[nest], machine_)) {
      std::optional<PricedRecipes> found = firstLegal(start, nest, recipe);
      if (!found) continue;
      legal[nest].push_back(found->recipes[nest]);
      // Starting recipes come simplest first.
      if (start.ns - found->ns > (start.ns - best.ns) / leastGain ||
          found->ns < best.ns * leastGain)
        best = std::move(*found);
    }
  }
  for (std::size_t nest = 0; nest < nests_.size(); ++nest)
    best = bestOf(best, nest, threadedFormsOf(best.recipes[nest], nests_[nest], machine_));
  std::vector<PricedRecipes> all{best};
  for (std::size_t nest = 0; nest < nests_.size(); ++nest) {
    if (nests_[nest].work < nests_.front().work * leastShareForAlternatives) break;
    for (const Recipe& recipe : legal[nest])
      if (const Price price = priceOfChange(best, nest, recipe); price.valid())
        all.push_back(bestOf(changed(best, nest, recipe, price.ns), nest,
                             threadedFormsOf(recipe, nests_[nest], machine_)));
  }
  return all;
}

std::vector<PricedRecipes> NestSearch::neighbours(const PricedRecipes& from) {
  std::vector<PricedRecipes> all;
  for (std::size_t nest = 0; nest < nests_.size(); ++nest) {
    if (nests_[nest].work < nests_.front().work * leastShareForAlternatives) break;
    for (const Recipe& recipe : neighboursOf(from.recipes[nest], nests_[nest], machine_)) {
      // Nests that strip a shared loop must change it together.
      PricedRecipes together = changed(from, nest, recipe, 0);
      bool shared = false;
      for (Recipe& other : together.recipes) {
        if (&other == &together.recipes[nest] || other.jamLoop.empty() ||
            other.jamLoop != recipe.jamLoop)
          continue;
        shared = true;
        other.jam = recipe.jam;
        if (other.panelRows != 0 && recipe.panelRows != 0) other.panelRows = recipe.panelRows;
        if (other.shape.vectors == from.recipes[nest].shape.vectors)
          other.shape.vectors = recipe.shape.vectors;
      }
      together.ns =
          shared ? priceOfPart(together.recipes, "").ns : priceOfChange(from, nest, recipe).ns;
      if (together.ns > 0) all.push_back(std::move(together));
    }
  }
  return all;
}

} // namespace loopswap
