// The cost model: how long one call of a finished tree takes. The planner ranks its candidates by
// this estimate, and measured time then picks among the first few.
//
// The model has three parts, so that it can be fitted to measured times.
// - Features (tree_features.h) count what the tree does: operations, loads and stores, spills,
//   dependence chains, loop entries, tasks, and the misses that passes/cache predicts. They depend
//   on the target's registers and caches, but on no weight.
// - A machine profile (profile.h) holds every weight. It is read from typical_core.jsonc, which
//   also says how much to take from LLVM's scheduling model of the target.
// - The prediction (predict.h) combines the two. A block takes as long as its busiest execution
//   unit or its longest chain, and computing partly overlaps with waiting for memory.
//
// To price a new kind of instruction, name it in operation.h and operation.cpp, count it in
// block_features.cpp, and give its weights in typical_core.jsonc.
#pragma once

#include "passes/cost/profile.h"
#include "passes/cost/tree_features.h"

namespace loopswap {

/// What a plan is made for.
struct Machine {
  Target target;
  CacheGeometry caches;
  std::int64_t threads = 1;
  /// The inputs of a real call. They tell how its arrays lie on cache lines and sets.
  std::vector<protocol::Word> inputs;
  /// By default, that of the target with which the machine is initialized.
  cost::MachineProfile profile = cost::profileFor(target);
  /// See `protocol::ShapeOptions`.
  double correction = 1;
};

/// `misses` are those predicted for the tree on the machine's caches.
cost::Features featuresOf(const Tree& tree, const MissPrediction& misses, const Machine& machine);

/// Nanoseconds for one call: the prediction from the tree's features and the machine's profile.
double estimateTime(const Tree& tree, const MissPrediction& misses, const Machine& machine);

/// The floating-point operations of one call, with an FMA as two.
double countFlops(const Tree& tree);

} // namespace loopswap
