// Where recipes come from. None is known to be good until the search has tried it.
#pragma once

#include "passes/cost/estimate_time.h"
#include "passes/plan/recipe.h"

namespace loopswap {

/// Gives a legal form of a recipe, if it has one.
using Legalizer = std::function<std::optional<Recipe>(const Recipe&)>;

/// One for each different way to run the nest, with sizes taken from the registers and caches.
std::vector<Recipe> startingRecipes(const Nest& nest, const Machine& machine,
                                    const Legalizer& legalized);

/// The recipe with each change that might make it legal, likeliest first.
std::vector<Recipe> repairsOf(const Recipe& recipe, const Nest& nest);

/// The recipe with one knob turned, most promising knobs first.
std::vector<Recipe> neighboursOf(const Recipe& recipe, const Nest& nest, const Machine& machine);

/// The recipe with one of its loops handed to threads, outermost first.
std::vector<Recipe> threadedFormsOf(const Recipe& recipe, const Nest& nest, const Machine& machine);

using LegalityTest = std::function<bool(const Schedule&)>;

/// Legal schedules that change which nests there are, each to be tried under recipes of its own:
/// privatization, splitting, distribution and wavefronts.
std::vector<Schedule> restructuringsOf(const Tree& tree, const Machine& machine,
                                       const LegalityTest& isLegal);

/// More of them: those that fuse the sweeps inside the outermost loop, and run its steps in tiles.
std::vector<Schedule> timeTilingsOf(const Tree& tree, const Machine& machine,
                                    const LegalityTest& isLegal);

/// Arrays beyond the second cache level that only one access touches, in order along the loop.
Names loneStreamsOf(const Nest& nest, const std::string& counter, const Machine& machine);

} // namespace loopswap
