#include "passes/transform/apply_schedule.h"

#include "passes/analysis/check_legality.h"
#include "passes/transform/simplify.h"
#include "passes/transform/storage.h"
#include "passes/tree/verify.h"
#include "passes/tree/walk.h"

#include <fmt/format.h>

#include <algorithm>

namespace loopswap {
namespace {

/// Statements after unrolling. Beyond this, compiling takes longer than tuning can repay.
constexpr std::int64_t maxEmittedStatements = 20'000;

std::int64_t emittedStatements(const Body& body) {
  std::int64_t count = 0;
  for (const NodePtr& node : body) {
    const Loop* loop = node->loop();
    const bool unrolled = loop != nullptr && loop->kind == LoopKind::Unrolled;
    const std::int64_t copies = unrolled ? iterationsOf(*loop, {}).count() : 1;
    count += node->statement() != nullptr ? 1 : copies * emittedStatements(bodyOf(*node));
  }
  return count;
}

/// Of the loop that the command acts on; 0 if there is none.
std::uint32_t sourceLineOf(const Command& command, const Tree& tree) {
  std::uint32_t line = 0;
  if (const LoopHandle* subject = loopOf(command))
    forEachNode(tree.body, [&](const NodePtr& node) {
      if (line == 0 && node->loop() != nullptr && node->loop()->counter == subject->counter)
        line = node->loop()->line;
    });
  return line;
}

/// An error names the command, and has a source line if one is known.
Tree applyWithinLimits(const Tree& tree, const Command& command) {
  try {
    Tree next = applyCommand(tree, command);
    if (emittedStatements(next.body) > maxEmittedStatements)
      throw Error(Error::Kind::Limit,
                  fmt::format("the code would have over {} statements", maxEmittedStatements));
    return next;
  } catch (const Error& error) {
    throw Error(error.kind(), printCommand(command) + ": " + error.what(),
                error.line() != 0 ? error.line() : sourceLineOf(command, tree));
  }
}

using RefusedCommands = std::vector<std::pair<Command, Error>>;

/// With `refused`, a command that does not apply goes there instead of ending the work.
Tree applyPhase(Tree tree, const Schedule& schedule, Phase phase, RefusedCommands* refused) {
  for (const Command& command : schedule) {
    if (kindOf(command).phase != phase) continue;
    const auto apply = [&] { tree = applyWithinLimits(tree, command); };
    if (refused == nullptr)
      apply();
    else if (const std::optional<Error> error = refusalOf(apply))
      refused->emplace_back(command, *error);
  }
  return tree;
}

Tree applyStoragePhases(const Tree& reordered, const Schedule& schedule, RefusedCommands* refused) {
  Tree tree = applyPhase(reordered, schedule, Phase::Filtering, refused);
  tree = applyPhase(assignStorage(tree), schedule, Phase::Packing, refused);
  tree.body = collapseSingleIterations(tree.body, tree.assumptions);
  return applyPhase(transposeRecords(promote(tree)), schedule, Phase::Hints, refused);
}

} // namespace

std::optional<Dependences> dependencesIfChanged(const Tree& rewritten, const Tree& original) {
  if (rewritten.body == original.body) return std::nullopt;
  return computeDependences(rewritten);
}

Tree rewriteVariables(const Tree& tree, const Schedule& schedule) {
  return applyPhase(tree, schedule, Phase::Variables, nullptr);
}

Tree reorderRewritten(const Tree& rewritten, const Schedule& schedule) {
  return applyPhase(rewritten, schedule, Phase::Order, nullptr);
}

std::optional<Dependences> changedDependences(const Tree& tree, const Schedule& schedule) {
  return dependencesIfChanged(rewriteVariables(tree, schedule), tree);
}

Tree reorderLoops(const Tree& tree, const Schedule& schedule) {
  return reorderRewritten(rewriteVariables(tree, schedule), schedule);
}

Tree arrangeStorage(const Tree& reordered, const Schedule& schedule) {
  return applyStoragePhases(reordered, schedule, nullptr);
}

Tree arrangeStorageWherePossible(const Tree& reordered, Schedule& schedule,
                                 std::vector<Error>* refusals) {
  RefusedCommands refused;
  Tree tree = applyStoragePhases(reordered, schedule, &refused);
  for (const auto& [command, error] : refused) {
    // Of two equal commands, it is the later that finds nothing left to do.
    schedule.erase(std::find(schedule.rbegin(), schedule.rend(), command).base() - 1);
    if (refusals != nullptr) refusals->push_back(error);
  }
  return tree;
}

Tree applySchedule(const Tree& tree, const Dependences& dependences, const Schedule& schedule) {
  const Tree rewritten = rewriteVariables(tree, schedule);
  const Tree reordered = reorderRewritten(rewritten, schedule);
  verifyTree(reordered);
  const std::optional<Dependences> changed = dependencesIfChanged(rewritten, tree);
  checkLegality(reordered, changed ? *changed : dependences);
  Tree result = arrangeStorage(reordered, schedule);
  verifyTree(result);
  return result;
}

} // namespace loopswap
