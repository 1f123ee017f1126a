// Generators suggest where the search starts: stages here, configurations of one nest in
// starting_configs.h and threaded_configs.h, and ways to make those legal in repairs.h.
//
// Stages change which nests a region has. Each gives commands for a tree, and the tree after them
// is a form of the region. The nests of every form are then scheduled, and a stage may also be
// applied to the form that another has made.
#pragma once

#include "passes/cost/estimate_time.h"
#include "passes/plan/space/nests.h"
#include "passes/transform/schedule.h"

#include <functional>

namespace loopswap {

struct StageInput {
  const Tree& tree;
  /// The nests to restructure, busiest first.
  std::span<const Nest> nests;
  const Machine& machine;
  /// For commands that are applied to `tree`.
  std::function<bool(const Schedule&)> isLegal;
};

struct Stage {
  /// Gives legal schedules for the tree, each for a form of its own.
  std::function<std::vector<Schedule>(const StageInput&)> restructure;
  /// It runs several nests together, so that they share data in the caches. That is slow to plan,
  /// so it is applied to the original form only, and only with threads or if that waits for memory.
  bool groupsNests = false;
  /// It only frees loops, and its forms are seldom slower. They are drafted before the original.
  bool comesFirst = false;
  /// It is applied to the first such form, if there is one, rather than to the original.
  bool needsFreedLoops = false;
  /// In a run of nests, the first form that such a stage gives takes the place of the original.
  bool fuses = false;
};

/// In the order in which they are tried.
std::span<const Stage> stages();

} // namespace loopswap
