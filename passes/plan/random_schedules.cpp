#include "passes/plan/random_schedules.h"

#include "passes/analysis/check_legality.h"
#include "passes/plan/recipe.h"
#include "passes/transform/apply_schedule.h"
#include "passes/transform/while_loops.h"
#include "passes/tree/error.h"
#include "passes/tree/walk.h"

#include <algorithm>
#include <random>

namespace loopswap {
namespace {

constexpr int triesPerSchedule = 10;
constexpr std::size_t mostCommands = 4;
/// Keeps compiling quick: pieces multiply as strips of triangular loops nest.
constexpr std::size_t mostAddedNodes = 120;

std::size_t nodeCount(const Tree& tree) {
  std::size_t count = 0;
  forEachNode(tree.body, [&](const NodePtr&) { ++count; });
  return count;
}

class CommandDice {
public:
  explicit CommandDice(std::uint64_t seed) : random_(seed) {}

  template <typename T> T oneOf(const std::vector<T>& choices) {
    return choices[random_() % choices.size()];
  }

  std::optional<Command> orderCommand(const Tree& tree) {
    const std::vector<Names> paths = pathsOf(tree);
    if (paths.empty()) return std::nullopt;
    const Names path = oneOf(paths);
    const std::string& loop = path.back();
    const std::string outer = oneOf(path);
    const Affine other = Affine::of(oneOf(paths).back());
    const auto small = oneOf<std::int64_t>({2, 2, 3, 4, 5});
    std::vector<Affine> lanes{oneOf<std::int64_t>({2, 4, 4, 8, 16}),
                              oneOf<std::int64_t>({1, 1, 2, 3})};
    if (random_() % 3 == 0) lanes.push_back(Affine::of("masked"));
    // These are seldom refused, and would crowd out the rest.
    if (random_() % 5 == 0)
      return oneOf<Command>({
          makeCommand("unroll", loop, {small}),
          makeCommand("tile", loop, {oneOf<std::int64_t>({3, 8, 32})}),
          makeCommand("skew", loop, {Affine::of(outer, small - 3) + 1}),
          makeCommand("split", loop, {Affine::of(outer) + small}),
          makeCommand("peel", loop, {small - 3}),
      });
    return oneOf<Command>({
        makeCommand("interchange", outer, {Affine::of(loop)}),
        makeCommand("interchange", outer, {Affine::of(loop)}),
        makeCommand("vectorize", loop, lanes),
        makeCommand("vectorize", outer, lanes),
        makeCommand("vectorize", loop, lanes),
        makeCommand("jam", outer, {small}),
        makeCommand("tile", outer, {oneOf<std::int64_t>({3, 8, 32}), Affine::of(loop)}),
        makeCommand("slice", outer, {oneOf<std::int64_t>({3, 8}), Affine::of(loop)}),
        makeCommand("distribute", loop, {oneOf<std::int64_t>({1, 1, 2})}),
        makeCommand("fuse", loop, {other}),
        makeCommand(oneOf<std::string>({"reverse", "lift", "enclose"}), loop),
        makeCommand("parallel", outer, {oneOf<std::int64_t>({1, 2, 5})}),
    });
  }

  /// Skews the loops that stand side by side in another, and cuts them all into the same slices.
  Schedule timeTiling(const Tree& tree) {
    const std::vector<Names> paths = pathsOf(tree);
    if (paths.empty()) return {};
    const Names time = oneOf(paths);
    const auto slope = oneOf<std::int64_t>({0, 1, 2, 4});
    const auto lag = oneOf<std::int64_t>({0, 1, 2});
    Schedule commands;
    std::vector<Affine> sliced{oneOf<std::int64_t>({3, 8})};
    for (const Names& path : paths) {
      const Affine sweep = Affine::of(path.back());
      if (Names(path.begin(), path.end() - 1) != time || std::ranges::count(sliced, sweep) != 0)
        continue;
      const Affine offset = Affine::of(time.back(), slope) + (lag * (std::ssize(sliced) - 1));
      if (offset != Affine(0)) commands.push_back(makeCommand("skew", path.back(), {offset}));
      sliced.push_back(sweep);
    }
    if (sliced.size() < 3) return {};
    commands.push_back(makeCommand("slice", time.back(), sliced));
    return commands;
  }

  /// Half of the commands for variables that apply.
  Schedule variableCommands(const Tree& tree) {
    Schedule commands;
    for (const auto& [name, array] : tree.arrays)
      if (random_() % 2 == 0)
        refusalOf([&] {
          Schedule more = commands;
          more.push_back(makeCommand(belongsToApplication(array) ? "privatize" : "inplace", name));
          reorderLoops(tree, more);
          commands = std::move(more);
        });
    return commands;
  }

  Schedule storageCommands(const Tree& tree) {
    Schedule commands;
    const std::vector<Names> paths = pathsOf(tree);
    for (const auto& [name, array] : tree.arrays) {
      if (!belongsToApplication(array) || paths.empty()) continue;
      const Affine loop = Affine::of(oneOf(oneOf(paths)));
      // Each takes the reads that those before it have left.
      if (random_() % 2 == 0) commands.push_back(makeCommand("pack", name, {loop}));
      if (random_() % 3 == 0)
        commands.push_back(
            makeCommand("pack", name, {loop, Affine::of(oneOf(oneOf(paths)) + ".u")}));
      if (random_() % 3 != 0) commands.push_back(makeCommand("pack", name));
      if (random_() % 3 == 0)
        commands.push_back(oneOf<Command>(
            {makeCommand("prefetch", name, {loop, 4}), makeCommand("stream", name)}));
    }
    return commands;
  }

private:
  /// For each loop that commands can name, the counters down to it.
  static std::vector<Names> pathsOf(const Tree& tree) {
    std::vector<Names> paths;
    forEachLoop(tree.body, {}, [&](const Loop& loop, const Cursor& cursor) {
      if (loop.kind != LoopKind::Sequential && !idlesWhenDone(loop, tree)) return;
      Names& path = paths.emplace_back();
      for (const Loop* around : cursor.loops) path.push_back(around->counter);
      path.push_back(loop.counter);
    });
    return paths;
  }

  std::mt19937_64 random_;
};

} // namespace

std::vector<Schedule> randomSchedules(const Tree& tree, const Dependences& dependences,
                                      std::size_t count, std::uint64_t seed) {
  CommandDice dice(seed);
  std::vector<Schedule> schedules;
  for (std::size_t round = 0; round < 2 * count && schedules.size() < count; ++round) {
    Schedule schedule = dice.variableCommands(tree);
    Tree current = reorderLoops(tree, schedule);
    const std::optional<Dependences> changed = changedDependences(tree, schedule);
    const auto addIfLegal = [&](const Schedule& commands) {
      refusalOf([&] {
        Tree next = reorderLoops(current, commands);
        if (nodeCount(next) > (4 * nodeCount(tree)) + mostAddedNodes ||
            findBrokenDependence(next, changed ? *changed : dependences) != nullptr)
          return;
        current = std::move(next);
        schedule.insert(schedule.end(), commands.begin(), commands.end());
      });
    };
    if (const Schedule tiling = dice.timeTiling(current); !tiling.empty()) addIfLegal(tiling);
    for (int tries = 0; tries < triesPerSchedule && schedule.size() < mostCommands; ++tries)
      if (const std::optional<Command> command = dice.orderCommand(current)) addIfLegal({*command});
    refusalOf([&] {
      for (const Command& command : dice.storageCommands(current)) schedule.push_back(command);
      arrangeStorageWherePossible(current, schedule);
      if (std::ranges::find(schedules, schedule) == schedules.end()) schedules.push_back(schedule);
    });
  }
  return schedules;
}

} // namespace loopswap
