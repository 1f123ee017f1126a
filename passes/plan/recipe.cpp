#include "passes/plan/recipe.h"

#include "passes/tree/lanes.h"

#include <algorithm>
#include <array>

namespace loopswap {
namespace {

// clang-format off
enum Step : std::uint8_t {
  Enable, Reorder, Panel, Block, Align, Jam, Vectorize, Unroll, Thread, Store, StepCount,
};
// clang-format on
using Steps = std::array<Schedule, StepCount>;

Names loopsInside(const Names& order, const std::string& counter) {
  return {std::ranges::find(order, counter) + 1, order.end()};
}

std::vector<Affine> followedBy(std::vector<Affine> arguments, const Names& names) {
  for (const std::string& name : names) arguments.push_back(Affine::of(name));
  return arguments;
}

void addReordering(Names current, const Names& wanted, Steps& steps) {
  for (std::size_t depth = 0; depth < wanted.size(); ++depth) {
    if (current[depth] == wanted[depth]) continue;
    steps[Reorder].push_back(
        makeCommand("interchange", current[depth], {Affine::of(wanted[depth])}));
    const auto moved = std::ranges::find(current, wanted[depth]);
    std::rotate(current.begin() + static_cast<std::ptrdiff_t>(depth), moved, moved + 1);
  }
}

/// Each block of a sum loads and stores it, and its operations must wait for that load.
void addCarriedSums(const Nest& nest, const Recipe& recipe, Steps& steps) {
  const std::string innermost = recipe.orderIn(nest).back();
  if (std::ranges::count(recipe.blocks, innermost, [](auto& b) { return b.first; }) == 0) return;
  for (const NestAccess& use : nest.accesses) {
    if (!use.written || usesVariable(use.access, innermost)) continue;
    const auto home = nest.homes.find(use.access.array);
    if (home != nest.homes.end()) steps[Enable].push_back(makeCommand("inplace", home->first));
    if (recipe.packing == Packing::Blocks && (use.inMemory || home != nest.homes.end()))
      steps[Store].push_back(makeCommand("prefetch", use.inMemory ? use.access.array : home->second,
                                         {Affine::of(recipe.vectorLoop), 1}));
  }
}

void addStorage(const Nest& nest, const Recipe& recipe, Steps& steps) {
  const std::string innermost = recipe.orderIn(nest).back();
  for (const NestAccess& use : nest.accesses) {
    if (!use.inMemory) continue;
    const std::string& array = use.access.array;
    const bool inLanes = !recipe.vectorLoop.empty() && usesVariable(use.access, recipe.vectorLoop);
    const bool moves = usesVariable(use.access, innermost);
    if (use.written) {
      if (recipe.streams && inLanes) steps[Store].push_back(makeCommand("stream", array));
    } else if (inLanes && moves && recipe.packing == Packing::Whole) {
      steps[Store].push_back(makeCommand("pack", array));
    } else if (inLanes && moves && recipe.packing == Packing::Blocks) {
      steps[Store].push_back(
          makeCommand("pack", array, {Affine::of(recipe.blocks.back().first + ".t")}));
    } else if (!inLanes && moves && recipe.packsRows && recipe.jam > 1 &&
               usesVariable(use.access, recipe.jamLoop)) {
      const std::string rows = recipe.jamLoop + (recipe.panelRows != 0 ? ".t" : "");
      steps[Store].push_back(
          makeCommand("pack", array, {Affine::of(rows), Affine::of(recipe.jamLoop + ".u")}));
    } else if (inLanes && moves && recipe.packing == Packing::Panels) {
      steps[Store].push_back(makeCommand("pack", array, {Affine::of(recipe.vectorLoop)}));
      if (recipe.packsEdges && recipe.panelRows != 0 && !nest.loop(recipe.vectorLoop).constantTrips)
        steps[Store].push_back(makeCommand("pack", array, {Affine::of(recipe.jamLoop + ".t")}));
    }
  }
  for (const std::string& array : recipe.prefetched)
    if (!recipe.streams)
      steps[Store].push_back(
          makeCommand("prefetch", array, {Affine::of(innermost), prefetchDistance}));
}

Steps stepsOf(const Nest& nest, const Recipe& recipe) {
  Steps steps;
  Names order = recipe.orderIn(nest);
  steps[Enable] = recipe.enablers;
  addReordering(nest.counters(), order, steps);
  if (recipe.panelRows != 0) {
    steps[Panel].push_back(
        makeCommand("tile", recipe.jamLoop, {recipe.panelRows, Affine::of(recipe.vectorLoop)}));
  }
  for (const auto& [loop, size] : recipe.blocks) {
    steps[Block].push_back(makeCommand("tile", loop, {size}));
    if (loop != recipe.blockAnchor)
      steps[Block].push_back(
          makeCommand("interchange", recipe.blockAnchor, {Affine::of(loop + ".t")}));
  }
  if (const std::int64_t count = nest.loop(order.back()).unalignedIterations;
      recipe.aligns && count != 0)
    steps[Align].push_back(makeCommand("peel", order.back(), {count}));
  const auto entered = [&](const std::string& loop) {
    Names inside = loopsInside(order, loop);
    if (recipe.panelRows != 0 && loop == recipe.vectorLoop) inside.push_back(recipe.jamLoop);
    return recipe.ownLoopsOnly ? inside : Names{};
  };
  if (recipe.jam > 1)
    steps[Jam].push_back(
        makeCommand("jam", recipe.jamLoop, followedBy({recipe.jam}, entered(recipe.jamLoop))));
  if (!recipe.vectorLoop.empty()) {
    std::vector<Affine> arguments{recipe.shape.width};
    if (recipe.shape.vectors > 1) arguments.emplace_back(recipe.shape.vectors);
    if (recipe.shape.maskedTail) arguments.push_back(Affine::of("masked"));
    steps[Vectorize].push_back(makeCommand("vectorize", recipe.vectorLoop,
                                           followedBy(arguments, entered(recipe.vectorLoop))));
  }
  for (const auto& [loop, factor] : recipe.unrolls)
    steps[Unroll].push_back(makeCommand("unroll", loop, {factor}));
  if (!recipe.parallelLoop.empty())
    steps[Thread].push_back(makeCommand("parallel", recipe.parallelLoop, {recipe.grain}));
  addStorage(nest, recipe, steps);
  addCarriedSums(nest, recipe, steps);
  return steps;
}

/// Two nests that strip a shared loop alike get one command, which enters the loops of both.
bool mergeInto(Schedule& schedule, const Command& command, Step step) {
  if (std::ranges::find(schedule, command) != schedule.end()) return true;
  const bool strips = step != Enable && step != Store && command.name != "interchange";
  const auto other = std::ranges::find_if(schedule, [&](const Command& known) {
    return strips && known.name == command.name && known.arguments[0] == command.arguments[0];
  });
  if (other == schedule.end()) {
    schedule.push_back(command);
    return true;
  }
  if ((step != Panel && step != Jam) || other->arguments[1] != command.arguments[1]) return false;
  if (other->arguments.size() == 2 || command.arguments.size() == 2) {
    other->arguments.resize(2);
    return true;
  }
  for (const Affine& argument : command.arguments)
    if (std::ranges::count(other->arguments, argument) == 0) other->arguments.push_back(argument);
  return true;
}

} // namespace

std::optional<Schedule> combine(const std::vector<std::pair<const Nest*, const Recipe*>>& recipes) {
  Steps all;
  for (const auto& [nest, recipe] : recipes) {
    const Steps steps = stepsOf(*nest, *recipe);
    for (std::size_t step = 0; step < StepCount; ++step)
      for (const Command& command : steps[step])
        if (!mergeInto(all[step], command, static_cast<Step>(step))) return std::nullopt;
  }
  Schedule schedule;
  for (const Schedule& step : all) schedule.insert(schedule.end(), step.begin(), step.end());
  return schedule;
}

Command makeCommand(std::string name, const std::string& first, std::vector<Affine> rest) {
  rest.insert(rest.begin(), Affine::of(first));
  return {std::move(name), std::move(rest)};
}

} // namespace loopswap
