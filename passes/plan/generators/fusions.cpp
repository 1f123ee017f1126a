#include "passes/plan/generators/fusions.h"

#include "passes/plan/generators/fusion_groups.h"
#include "passes/transform/apply_schedule.h"
#include "passes/transform/loop_editing.h"
#include "passes/transform/schedule_builder.h"
#include "passes/tree/error.h"

#include <algorithm>
#include <ranges>

namespace loopswap {
namespace {

using namespace fusion;

/// Each form is planned anew, which fusing a smaller share of the work would not repay.
constexpr double leastFusedShare = 0.25;

const Member& leaderOf(const Group& group) {
  return *std::ranges::find(group, true, &Member::advances);
}

Schedule commandsToFuse(const Group& group) {
  const Member& leader = leaderOf(group);
  const std::string& fused = leader.loop().counter;
  Schedule commands;
  const auto add = [&](const Member& member) {
    const std::int64_t lag = member.lag.value_or(0) - leader.lag.value_or(0);
    const std::string& own = member.loop().counter;
    if (!member.advances) {
      commands.emplace_back(command::Sink{own, fused, lag});
      return;
    }
    if (lag != 0) commands.emplace_back(command::Skew{own, lag});
    commands.emplace_back(command::Fuse{fused, own});
  };
  const auto before = static_cast<std::size_t>(&leader - group.data());
  std::ranges::for_each(std::span(group).first(before) | std::views::reverse, add);
  std::ranges::for_each(std::span(group).subspan(before + 1), add);
  return commands;
}

/// Gives the terms of the group's sums statements of their own.
Schedule commandsToComputeTermsAhead(const Group& group, const Tree& tree) {
  Schedule commits;
  for (const Member& member : group)
    if (firstAccumulationOf(member.loop()) < member.loop().body.size() &&
        !refusalOf([&] { commitLast(tree, member.loop().counter); }))
      commits.emplace_back(command::CommitLast{member.loop().counter});
  return commits;
}

/// Lets the streams of a fused loop run in vectors, a strip ahead of its sums. The commands begin
/// with `commits`. Empty if the loop lacks streams or sums, or has guards around them.
Schedule commandsToPartSums(const Group& group, const Tree& tree, const Schedule& commits) {
  if (group.front().sibling->trips <= longestOverlappingSum) return {};
  const Tree fused = reorderLoops(tree, followedBy(commits, commandsToFuse(group)));
  const std::string& counter = leaderOf(group).loop().counter;
  std::int64_t cut = 0;
  forEachLoop(fused.body, {}, [&](const Loop& loop, const Cursor&) {
    if (loop.counter != counter || !std::ranges::all_of(loop.body, &Node::statement)) return;
    if (const std::size_t first = firstAccumulationOf(loop); first < loop.body.size())
      cut = static_cast<std::int64_t>(first);
  });
  if (cut == 0) return {};
  ScheduleBuilder builder{NameSupply(fused)};
  builder.tile(counter, summedStrip);
  builder.add(command::Unroll{builder.distribute(counter, cut), summedStrip});
  return followedBy(commits, builder.take());
}

/// Adds the commands of each group that `find` gives for a body, as far as they are legal. Returns
/// nothing unless the groups hold enough of the work. What `finish` gives for a group goes last.
template <typename Find, typename Finish>
std::vector<Schedule> fuseGroups(const StageInput& input, const Find& find, const Finish& finish) {
  const Tree& tree = input.tree;
  const Cursor top{.domain = tree.assumptions};
  const double allWork = workOf(tree.body, top, tree.typicalValues());
  Schedule schedule;
  Schedule finishing;
  double fusedWork = 0;
  const auto visit = [&](const auto& self, const Body& written, const Cursor& around) -> void {
    const Body body = withJoinedGuards(written);
    std::set<const Loop*> taken;
    if (std::ranges::count_if(body, isPlainLoop) > 1) {
      std::vector<Sibling> siblings;
      siblings.reserve(body.size());
      for (const NodePtr& node : body) siblings.emplace_back(node, around, tree);
      for (const Group& group : find(siblings, around, input)) {
        const Schedule longer = followedBy(schedule, commandsToFuse(group));
        if (!input.isLegal(longer)) continue;
        schedule = longer;
        finishing = followedBy(finishing, finish(group, longer));
        for (const Member& member : group) {
          fusedWork += member.sibling->work;
          taken.insert(&member.loop());
        }
      }
    }
    for (const NodePtr& node : body)
      if (!isStraightLine(*node) && !taken.contains(node->loop()))
        self(self, bodyOf(*node),
             node->loop() != nullptr ? around.inside(*node->loop())
                                     : around.inside(*node->guarded()));
  };
  visit(visit, tree.body, top);
  if (schedule.empty() || fusedWork < leastFusedShare * allWork) return {};
  return {followedBy(schedule, finishing)};
}

} // namespace

std::vector<Schedule> sweepFusionsOf(const StageInput& input) {
  std::vector<Schedule> forms =
      fuseGroups(input, groupSweeps,
                 [](const Group& /*group*/, const Schedule& /*fused*/) { return Schedule(); });
  if (forms.empty()) return forms;
  const Schedule sweeps = forms.front();
  const Tree fused = reorderRewritten(input.tree, sweeps);
  const auto isLegal = [&](const Schedule& more) {
    return input.isLegal(followedBy(sweeps, more));
  };
  for (const Schedule& inner : innerFusionsOf({fused, {}, input.machine, isLegal}))
    forms.push_back(followedBy(sweeps, inner));
  return forms;
}

std::vector<Schedule> innerFusionsOf(const StageInput& input) {
  return fuseGroups(input, groupInnermostLoops, [&](const Group& group, const Schedule& fused) {
    // `isLegal` cannot be asked about new statements, and computing a term ahead breaks nothing.
    const Schedule parts = commandsToPartSums(group, input.tree, {});
    const command::Vectorize inLanes{leaderOf(group).loop().counter, 2};
    if (parts.empty() || input.isLegal(followedBy(fused, {inLanes})) ||
        !input.isLegal(followedBy(fused, parts)))
      return Schedule();
    return commandsToPartSums(group, input.tree, commandsToComputeTermsAhead(group, input.tree));
  });
}

} // namespace loopswap
