#include "passes/plan/recipe_ideas.h"
#include "passes/transform/apply_schedule.h"
#include "passes/transform/loop_editing.h"
#include "passes/tree/error.h"

#include <algorithm>
#include <ranges>

namespace loopswap {
namespace {

constexpr std::size_t mostCutsTried = 8;
constexpr std::size_t mostSplits = 4;
/// The values that pass between distributed loops then stay in the first level.
constexpr std::int64_t distributedStrip = 128;
constexpr std::int64_t updatesPerBlock = 24;
constexpr std::int64_t wavefrontRows = 32;
constexpr std::int64_t wavefrontColumns = 256;

Schedule privatizationsOf(const Tree& tree) {
  Schedule schedule;
  for (const auto& [name, array] : tree.arrays) {
    if (array.storage != Storage::Memory) continue;
    const Command command = makeCommand("privatize", name);
    refusalOf([&] {
      reorderLoops(tree, {command});
      schedule.push_back(command);
    });
  }
  return schedule;
}

/// Runs the innermost loop in pieces, within each of which its conditions hold or fail throughout.
std::vector<Schedule> splitsOf(const Nest& nest) {
  if (nest.guardEdges.empty() || nest.guardEdges.size() > mostSplits) return {};
  Schedule splits;
  for (const Affine& edge : nest.guardEdges)
    splits.push_back(makeCommand("split", nest.loops.back().counter, {edge}));
  return {splits};
}

/// Sets apart the edges of each loop, where conditions of the body change, so that the rest is free
/// of them.
std::vector<Schedule> interiorsOf(const Nest& nest) {
  Schedule peels;
  for (const NestLoop& loop : std::views::reverse(nest.loops)) {
    if (loop.leadingEdge != 0)
      peels.push_back(makeCommand("peel", loop.counter, {loop.leadingEdge}));
    if (loop.trailingEdge != 0)
      peels.push_back(makeCommand("peel", loop.counter, {-loop.trailingEdge}));
  }
  return peels.empty() ? std::vector<Schedule>{} : std::vector<Schedule>{peels};
}

/// A recurrence need not keep the statements beside it out of vectors. Best is a loop of its own
/// for the accumulations, and else any cut.
std::vector<Schedule> cutsOf(const Nest& nest) {
  const NestLoop& loop = nest.loops.back();
  const auto count = static_cast<std::int64_t>(nest.accumulations.size());
  const std::int64_t first =
      std::ranges::find(nest.accumulations, true) - nest.accumulations.begin();
  const std::int64_t end = nest.accumulations.rend() -
                           std::find(nest.accumulations.rbegin(), nest.accumulations.rend(), true);
  std::vector<Schedule> cuts;
  if (!loop.accumulates) return cuts;
  if (first > 0 && first < end) {
    Schedule& around = cuts.emplace_back();
    if (loop.mostTrips > 2 * distributedStrip)
      around.push_back(makeCommand("tile", loop.counter, {distributedStrip}));
    if (end < count) around.push_back(makeCommand("distribute", loop.counter, {end}));
    around.push_back(makeCommand("distribute", loop.counter, {first}));
  }
  for (std::int64_t cut = count - 1; cut > 0 && cuts.size() < mostCutsTried; --cut)
    cuts.push_back({makeCommand("distribute", loop.counter, {cut})});
  return cuts;
}

/// An outer loop that updates the same cells again and again, but cannot go innermost as a whole,
/// may do so a block at a time: an elimination then becomes mostly a matrix product.
std::vector<Schedule> blockedUpdatesOf(const Nest& nest, const LegalityTest& isLegal) {
  if (nest.loops.size() < 3) return {};
  const auto last = nest.loops.end() - 1;
  const NestLoop& outer = last[-2];
  if (!outer.accumulates || outer.invariantShare == 1 || last->accumulates ||
      outer.mostTrips < 4 * updatesPerBlock ||
      isLegal({makeCommand("interchange", outer.counter, {Affine::of(last[-1].counter)}),
               makeCommand("interchange", outer.counter, {Affine::of(last->counter)})}))
    return {};
  return {
      {makeCommand("tile", outer.counter,
                   {updatesPerBlock, Affine::of(last[-1].counter), Affine::of(last->counter)})}};
}

/// Where both loops carry dependences, the tiles on a diagonal can still run at once.
std::vector<Schedule> wavefrontsOf(const Nest& nest, const LegalityTest& isLegal) {
  if (nest.loops.size() < 2) return {};
  const NestLoop& rows = nest.loops[nest.loops.size() - 2];
  const NestLoop& columns = nest.loops.back();
  if (rows.mostTrips < 4 * wavefrontRows || columns.mostTrips < 3 * wavefrontColumns ||
      std::any_of(
          nest.loops.begin(), nest.loops.end() - 1,
          [&](const NestLoop& loop) { return isLegal({makeCommand("parallel", loop.counter)}); }))
    return {};
  const std::string band = rows.counter + ".t";
  std::vector<Schedule> wavefronts;
  for (const std::int64_t slope : {0, 1, 2}) {
    const Affine offset = Affine::of(rows.counter, slope) +
                          Affine::of(band, (slope * wavefrontRows) + wavefrontColumns);
    wavefronts.push_back(
        {makeCommand("tile", rows.counter, {wavefrontRows}),
         makeCommand("skew", columns.counter, {offset}),
         makeCommand("slice", band, {wavefrontColumns, Affine::of(columns.counter)}),
         makeCommand("parallel", band)});
  }
  return wavefronts;
}

} // namespace

std::vector<Schedule> restructuringsOf(const Tree& tree, const Machine& machine,
                                       const LegalityTest& isLegal) {
  std::vector<Schedule> all;
  if (Schedule privatizations = privatizationsOf(tree); !privatizations.empty())
    all.push_back(std::move(privatizations));
  const std::vector<Nest> nests = findNests(tree);
  if (nests.empty()) return all;
  const auto addFirstLegal = [&](const std::vector<Schedule>& alternatives) {
    const auto legal = std::ranges::find_if(alternatives, isLegal);
    if (legal != alternatives.end()) all.push_back(*legal);
  };
  const std::vector<Schedule> interiors = interiorsOf(nests.front());
  addFirstLegal(interiors.empty() ? splitsOf(nests.front()) : interiors);
  addFirstLegal(blockedUpdatesOf(nests.front(), isLegal));
  addFirstLegal(cutsOf(nests.front()));
  if (machine.threads > 1) addFirstLegal(wavefrontsOf(nests.front(), isLegal));
  return all;
}

} // namespace loopswap
