#include "passes/plan/generators/stages.h"

#include "passes/plan/generators/fusions.h"
#include "passes/plan/generators/short_loops.h"
#include "passes/plan/generators/time_tilings.h"
#include "passes/transform/apply_schedule.h"
#include "passes/transform/schedule_builder.h"
#include "passes/tree/error.h"

#include <algorithm>
#include <ranges>

namespace loopswap {
namespace {

constexpr std::size_t mostCutsTried = 8;
constexpr std::size_t mostSplits = 4;
/// The values that pass between distributed loops then stay in the first level.
constexpr std::int64_t distributedStrip = 128;
/// Short enough for the processor to compute one strip while it commits the one before.
constexpr std::int64_t committedStrip = 32;
constexpr double fewestOperationsToCommit = 10;
constexpr std::size_t mostReorderedStatements = 40;
constexpr std::int64_t updatesPerBlock = 24;
constexpr std::int64_t wavefrontRows = 32;
constexpr std::int64_t wavefrontColumns = 256;

/// Gives each iteration its own copy of a work array, which frees the loops around its uses.
/// Changes the tree, and returns the commands.
Schedule privatizeWorkArrays(Tree& tree) {
  std::set<std::string> written;
  forEachNode(tree.body, [&](const NodePtr& node) {
    if (node->statement() != nullptr) written.insert(node->statement()->target.array);
  });
  Schedule schedule;
  for (const std::string& name : written) {
    const Command command = command::Privatize{name};
    if (tree.array(name).storage == Storage::Memory &&
        !refusalOf([&] { tree = reorderLoops(tree, {command}); }))
      schedule.push_back(command);
  }
  return schedule;
}

/// Privatizes, and then unrolls the short loops, such as those over a cell's components. The long
/// loop around them then has one body, whose accesses to each cell can move together.
std::vector<Schedule> freeLoops(const StageInput& input) {
  Tree tree = input.tree;
  const Schedule privatized = privatizeWorkArrays(tree);
  std::vector<Schedule> forms;
  Schedule unrolled = privatized;
  if (const Names flags = flagsAroundShortLoopsOf(tree); !flags.empty())
    tree = reorderLoops(tree, {unrolled.emplace_back(command::IfConvert{handlesOf(flags)})});
  if (const Names loops = shortLoopsOf(tree); !loops.empty())
    forms.push_back(followedBy(unrolled, {command::FullUnroll{handlesOf(loops)}}));
  if (!privatized.empty()) forms.push_back(privatized);
  return forms;
}

/// Runs the innermost loop in pieces, within each of which its conditions hold or fail throughout.
std::vector<Schedule> splitsOf(const Nest& nest) {
  if (nest.guardEdges.empty() || nest.guardEdges.size() > mostSplits) return {};
  Schedule splits;
  for (const Affine& edge : nest.guardEdges)
    splits.emplace_back(command::Split{nest.loops.back().counter, edge});
  return {splits};
}

/// Sets apart the edges of each loop, where conditions of the body change, so that the rest is free
/// of them.
std::vector<Schedule> interiorsOf(const Nest& nest, const StageInput& /*input*/) {
  Schedule peels;
  for (const NestLoop& loop : std::views::reverse(nest.loops)) {
    if (loop.leadingEdge != 0) peels.emplace_back(command::Peel{loop.counter, loop.leadingEdge});
    if (loop.trailingEdge != 0) peels.emplace_back(command::Peel{loop.counter, -loop.trailingEdge});
  }
  return peels.empty() ? splitsOf(nest) : std::vector<Schedule>{peels};
}

/// A recurrence need not keep the statements beside it out of vectors. Best is a loop of its own
/// for the accumulations, and else any cut.
std::vector<Schedule> cutsOf(const Nest& nest, const StageInput& /*input*/) {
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
      around.emplace_back(command::Tile{loop.counter, distributedStrip});
    if (end < count) around.emplace_back(command::Distribute{loop.counter, end});
    around.emplace_back(command::Distribute{loop.counter, first});
  }
  for (std::int64_t cut = count - 1; cut > 0 && cuts.size() < mostCutsTried; --cut)
    cuts.push_back({command::Distribute{loop.counter, cut}});
  return cuts;
}

/// Scatter-adds, ordered sums and running extremes need not keep the arithmetic that feeds them out
/// of vectors. It runs a strip ahead of them.
std::vector<Schedule> commitsInOrder(const StageInput& input) {
  Schedule schedule;
  for (const Nest& nest : input.nests) {
    const NestLoop& loop = nest.loops.back();
    const bool scatters = std::ranges::any_of(nest.accesses, [](const NestAccess& use) {
      return use.written && use.read && use.access.indirect;
    });
    if ((!scatters && !loop.accumulates) || nest.operations < fewestOperationsToCommit) continue;
    refusalOf([&] {
      const auto cut = static_cast<std::int64_t>(commitLast(input.tree, loop.counter).cut);
      schedule = followedBy(schedule, {command::CommitLast{loop.counter},
                                       command::Tile{loop.counter, committedStrip},
                                       command::Distribute{loop.counter, cut}});
    });
  }
  return schedule.empty() ? std::vector<Schedule>{} : std::vector<Schedule>{schedule};
}

/// A dependence that runs backwards through a body keeps it out of vectors, even with no cycle.
std::vector<Schedule> reorderings(const StageInput& input) {
  Schedule schedule;
  for (const Nest& nest : input.nests) {
    const NestLoop& loop = nest.loops.back();
    const std::size_t statements = nest.accumulations.size();
    if (loop.accumulates || statements < 2 || statements > mostReorderedStatements ||
        input.isLegal({command::Vectorize{loop.counter, 2}}))
      continue;
    if (!refusalOf([&] { reorderStatements(input.tree, loop.counter); }))
      schedule.emplace_back(command::Reorder{loop.counter});
  }
  return schedule.empty() ? std::vector<Schedule>{} : std::vector<Schedule>{schedule};
}

/// An outer loop that updates the same cells again and again, but cannot go innermost as a whole,
/// may do so a block at a time: an elimination then becomes mostly a matrix product.
std::vector<Schedule> blockedUpdatesOf(const Nest& nest, const StageInput& input) {
  if (nest.loops.size() < 3) return {};
  const auto last = nest.loops.end() - 1;
  const NestLoop& outer = last[-2];
  if (!outer.accumulates || outer.invariantShare == 1 || last->accumulates ||
      outer.mostTrips < 4 * updatesPerBlock ||
      input.isLegal({command::Interchange{outer.counter, last[-1].counter},
                     command::Interchange{outer.counter, last->counter}}))
    return {};
  return {{command::Tile{outer.counter, updatesPerBlock, {last[-1].counter, last->counter}}}};
}

/// In a sweep where each cell waits for its neighbours in both directions, the cells of a diagonal
/// are independent, so they can overlap or fill the lanes. This is for cells with loops of their
/// own. For the others, a repair skews the innermost loop.
std::vector<Schedule> diagonalsOf(const Nest& nest, const StageInput& input) {
  const auto isLong = [](const NestLoop& loop) { return loop.mostTrips > longestShortLoop; };
  const auto columns = std::find_if(nest.loops.rbegin(), nest.loops.rend(), isLong);
  if (columns == nest.loops.rbegin() || nest.loops.rend() - columns < 2) return {};
  const NestLoop& rows = columns[1];
  const auto isParallel = [&](const NestLoop& loop) {
    return input.isLegal({command::Parallel{loop.counter}});
  };
  if (!isLong(rows) || rows.invariantShare == 1 || isParallel(*columns) || isParallel(rows))
    return {};
  std::vector<Schedule> diagonals;
  for (const std::int64_t slope : {1, 2})
    diagonals.push_back({command::Skew{columns->counter, Affine::of(rows.counter, slope)},
                         command::Interchange{rows.counter, columns->counter}});
  return diagonals;
}

/// Where both loops carry dependences, the tiles on a diagonal can still run at once.
std::vector<Schedule> wavefrontsOf(const Nest& nest, const StageInput& input) {
  if (input.machine.threads < 2 || nest.loops.size() < 2) return {};
  const NestLoop& rows = nest.loops[nest.loops.size() - 2];
  const NestLoop& columns = nest.loops.back();
  if (rows.mostTrips < 4 * wavefrontRows || columns.mostTrips < 3 * wavefrontColumns ||
      std::any_of(
          nest.loops.begin(), nest.loops.end() - 1,
          [&](const NestLoop& loop) { return input.isLegal({command::Parallel{loop.counter}}); }))
    return {};
  std::vector<Schedule> wavefronts;
  for (const std::int64_t slope : {0, 1, 2}) {
    ScheduleBuilder builder{NameSupply(input.tree)};
    const LoopHandle band = builder.tile(rows.counter, wavefrontRows);
    builder.add(command::Skew{
        columns.counter, Affine::of(rows.counter, slope) +
                             Affine::of(band.counter, (slope * wavefrontRows) + wavefrontColumns)});
    builder.slice(band, wavefrontColumns, {columns.counter});
    builder.add(command::Parallel{band});
    wavefronts.push_back(builder.take());
  }
  return wavefronts;
}

/// `schedule` and then those of `commands` that it lacks. Empty if that adds nothing, or if it
/// would restructure one loop in a second way.
std::optional<Schedule> extended(const Schedule& schedule, const Schedule& commands) {
  Schedule longer = schedule;
  for (const Command& command : commands) {
    if (std::ranges::count(schedule, command) != 0) continue;
    const auto sharesLoop = [&](const Command& other) {
      return *loopOf(other) == *loopOf(command);
    };
    if (std::ranges::any_of(schedule, sharesLoop)) return std::nullopt;
    longer.push_back(command);
  }
  return longer != schedule ? std::optional(longer) : std::nullopt;
}

/// A stage that gives each nest the first of its alternatives that is legal beside the others'.
Stage forEachNest(std::vector<Schedule> (*alternativesOf)(const Nest&, const StageInput&)) {
  return {[=](const StageInput& input) {
    Schedule schedule;
    for (const Nest& nest : input.nests)
      for (const Schedule& alternative : alternativesOf(nest, input)) {
        std::optional<Schedule> longer = extended(schedule, alternative);
        if (!longer || !input.isLegal(*longer)) continue;
        schedule = std::move(*longer);
        break;
      }
    return schedule.empty() ? std::vector<Schedule>{} : std::vector<Schedule>{schedule};
  }};
}

} // namespace

std::span<const Stage> stages() {
  static const std::vector<Stage> all{
      {.restructure = freeLoops, .comesFirst = true},
      {.restructure = sweepFusionsOf, .fuses = true},
      {.restructure = innerFusionsOf, .needsFreedLoops = true, .fuses = true},
      forEachNest(interiorsOf),
      forEachNest(blockedUpdatesOf),
      {.restructure = commitsInOrder, .needsFreedLoops = true},
      {.restructure = reorderings, .needsFreedLoops = true},
      forEachNest(cutsOf),
      forEachNest(diagonalsOf),
      forEachNest(wavefrontsOf),
      {.restructure = timeTilingsOf, .groupsNests = true},
  };
  return all;
}

} // namespace loopswap
