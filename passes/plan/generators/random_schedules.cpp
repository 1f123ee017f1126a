#include "passes/plan/generators/random_schedules.h"

#include "passes/analysis/check_legality.h"
#include "passes/plan/generators/short_loops.h"
#include "passes/transform/apply_schedule.h"
#include "passes/transform/cutoff_test.h"
#include "passes/transform/name_supply.h"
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

class RandomCommands {
public:
  explicit RandomCommands(std::uint64_t seed) : random_(seed) {}

  template <typename T> T oneOf(const std::vector<T>& choices) {
    return choices[random_() % choices.size()];
  }

  std::optional<Command> orderCommand(const Tree& tree) {
    const std::vector<Names> paths = pathsOf(tree);
    if (paths.empty()) return std::nullopt;
    const Names path = oneOf(paths);
    const std::string& loop = path.back();
    const std::string outer = oneOf(path);
    const std::string other = oneOf(paths).back();
    const auto small = oneOf<std::int64_t>({2, 2, 3, 4, 5});
    const auto width = oneOf<std::int64_t>({2, 4, 4, 8, 16});
    const auto vectors = oneOf<std::int64_t>({1, 1, 2, 3});
    const bool masked = random_() % 3 == 0;
    // These are seldom refused, and would crowd out the rest.
    if (random_() % 5 == 0)
      return oneOf<Command>({
          command::Unroll{loop, small},
          command::Tile{loop, oneOf<std::int64_t>({3, 8, 32})},
          command::Skew{loop, Affine::of(outer, small - 3) + 1},
          command::Split{loop, Affine::of(outer) + small},
          command::Peel{loop, small - 3},
      });
    return oneOf<Command>({
        command::Interchange{outer, loop},
        command::Interchange{outer, loop},
        command::Vectorize{loop, width, vectors, masked},
        command::Vectorize{outer, width, vectors, masked},
        command::Vectorize{loop, width, vectors, masked},
        command::Jam{outer, small},
        command::Tile{outer, oneOf<std::int64_t>({3, 8, 32}), {loop}},
        command::Slice{outer, oneOf<std::int64_t>({3, 8}), {loop}},
        command::Distribute{loop, oneOf<std::int64_t>({1, 1, 2})},
        command::Fuse{loop, other},
        oneOf<Command>({command::Reverse{loop}, command::Lift{loop}, command::Enclose{loop}}),
        command::Parallel{outer, oneOf<std::int64_t>({1, 2, 5})},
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
    command::Slice slice{time.back(), oneOf<std::int64_t>({3, 8})};
    for (const Names& path : paths) {
      const LoopHandle sweep = path.back();
      if (Names(path.begin(), path.end() - 1) != time || std::ranges::count(slice.cut, sweep) != 0)
        continue;
      const Affine offset = Affine::of(time.back(), slope) + (lag * std::ssize(slice.cut));
      if (offset != Affine(0)) commands.emplace_back(command::Skew{sweep, offset});
      slice.cut.push_back(sweep);
    }
    if (slice.cut.size() < 2) return {};
    commands.emplace_back(slice);
    return commands;
  }

  /// For each loop that follows another in one body, ways to run it inside that one, which are to
  /// be tried in order. The loops inside them come later.
  std::vector<std::vector<Schedule>> fusions(const Tree& tree) {
    std::multimap<std::size_t, Names> byDepth;
    for (const Names& path : pathsOf(tree)) byDepth.emplace(path.size(), path);
    std::map<Names, std::string> leaders;
    std::vector<std::vector<Schedule>> all;
    for (const auto& [depth, path] : byDepth) {
      const std::string& loop = path.back();
      const auto [leader, isNew] = leaders.try_emplace({path.begin(), path.end() - 1}, loop);
      if (isNew) continue;
      const Command fuse = command::Fuse{leader->second, loop};
      std::vector<Schedule>& ways = all.emplace_back();
      if (random_() % 6 == 0)
        ways.push_back({command::Sink{loop, leader->second, oneOf<std::int64_t>({0, 1, 3})}});
      if (random_() % 4 != 0) ways.push_back({fuse});
      for (const std::int64_t lag : {1, 2, 4}) ways.push_back({command::Skew{loop, lag}, fuse});
    }
    return all;
  }

  /// Half of the commands for variables that apply.
  Schedule variableCommands(const Tree& tree) {
    Schedule commands;
    for (const auto& [name, array] : tree.arrays)
      if (random_() % 2 == 0)
        refusalOf([&] {
          Schedule more = commands;
          more.push_back(belongsToApplication(array) ? Command(command::Privatize{name})
                                                     : command::InPlace{name});
          reorderLoops(tree, more);
          commands = std::move(more);
        });
    Tree current = reorderLoops(tree, commands);
    const auto offer = [&](const Command& command) {
      if (random_() % 2 == 0 && !refusalOf([&] { current = reorderLoops(current, {command}); }))
        commands.push_back(command);
    };
    Names flags;
    forEachLoop(current.body, {}, [&](const Loop& loop, const Cursor&) {
      if (isFlag(loop, current)) flags.push_back(loop.counter);
    });
    if (!flags.empty()) offer(command::IfConvert{handlesOf(flags)});
    if (const Names loops = shortLoopsOf(current); !loops.empty())
      offer(command::FullUnroll{handlesOf(loops)});
    if (const std::vector<Names> paths = pathsOf(current); !paths.empty())
      offer(command::CommitLast{oneOf(paths).back()});
    for (const Names& path : pathsOf(current)) offer(command::Reorder{path.back()});
    return commands;
  }

  /// Few nests have a cutoff test, and most commands leave it in a form that cannot be filtered.
  Schedule filters(const Tree& tree) {
    Schedule commands;
    for (const Names& path : pathsOf(tree))
      if (!refusalOf([&] { findCutoffTest(tree, path.back()); }))
        commands.emplace_back(command::Filter{path.back(), oneOf<std::int64_t>({2, 4, 8, 16, 64})});
    return commands;
  }

  bool chance(std::uint64_t oneIn) { return random_() % oneIn == 0; }

  Schedule storageCommands(const Tree& tree) {
    Schedule commands;
    const std::vector<Names> paths = pathsOf(tree);
    for (const auto& [name, array] : tree.arrays) {
      if (!belongsToApplication(array) || paths.empty()) continue;
      const LoopHandle loop = oneOf(oneOf(paths));
      // Each takes the reads that those before it have left.
      if (random_() % 2 == 0) commands.emplace_back(command::Pack{name, loop});
      if (random_() % 3 == 0)
        commands.emplace_back(
            command::Pack{name, loop, NameSupply::firstUnrolledLoop(oneOf(oneOf(paths)))});
      if (random_() % 3 != 0) commands.emplace_back(command::Pack{name});
      if (random_() % 3 == 0)
        commands.push_back(
            oneOf<Command>({command::Prefetch{name, loop, 4}, command::Stream{name}}));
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

/// Empty if the result cannot be given storage.
std::optional<Schedule> randomSchedule(const Tree& tree, const Dependences& dependences,
                                       RandomCommands& random, bool fuses) {
  Schedule schedule = random.variableCommands(tree);
  Tree current = reorderLoops(tree, schedule);
  const std::optional<Dependences> changed = changedDependences(tree, schedule);
  const std::size_t mostNodes = (4 * nodeCount(current)) + mostAddedNodes;
  const auto addIfLegal = [&](const Schedule& commands) {
    const std::size_t before = schedule.size();
    refusalOf([&] {
      Tree next = reorderLoops(current, commands);
      if (nodeCount(next) > mostNodes ||
          findBrokenDependence(next, changed ? *changed : dependences) != nullptr)
        return;
      current = std::move(next);
      schedule.insert(schedule.end(), commands.begin(), commands.end());
    });
    return schedule.size() > before;
  };
  if (fuses)
    for (const std::vector<Schedule>& ways : random.fusions(current))
      for (const Schedule& way : ways)
        if (addIfLegal(way)) break;
  const std::size_t longest = schedule.size() + (fuses ? mostCommands / 2 : mostCommands);
  if (random.filters(current).empty() || random.chance(2)) {
    if (const Schedule tiling = random.timeTiling(current); !tiling.empty()) addIfLegal(tiling);
    for (int tries = 0; tries < triesPerSchedule && schedule.size() < longest; ++tries)
      if (const std::optional<Command> command = random.orderCommand(current))
        addIfLegal({*command});
  }
  schedule = followedBy(schedule, random.filters(current));
  for (const Command& command : random.storageCommands(current)) schedule.push_back(command);
  if (refusalOf([&] { arrangeStorageWherePossible(current, schedule); })) return std::nullopt;
  return schedule;
}

} // namespace

std::vector<Schedule> randomSchedules(const Tree& tree, const Dependences& dependences,
                                      std::size_t count, std::uint64_t seed) {
  RandomCommands random(seed);
  const bool hasNeighbours = !RandomCommands(seed).fusions(tree).empty();
  std::vector<Schedule> schedules;
  try {
    for (std::size_t round = 0; round < 2 * count && schedules.size() < count; ++round) {
      std::optional<Schedule> schedule =
          randomSchedule(tree, dependences, random, hasNeighbours && round % 2 == 0);
      if (schedule && std::ranges::count(schedules, *schedule) == 0)
        schedules.push_back(std::move(*schedule));
    }
  } catch (const Error& error) {
    if (!error.isUnknown()) throw;
  }
  return schedules;
}

} // namespace loopswap
