// Compares measured misses with the model, and corrects the model for this machine.
#pragma once

#include "passes/model/cache_geometry.h"
#include "passes/tree/tree.h"
#include "protocol/messages.h"

#include <span>

namespace loopswap {

struct Observation {
  const Tree* tree = nullptr; ///< The final tree of `measurement.schedule`.
  protocol::Measurement measurement;
};

struct Calibration {
  /// What to plan with from now on: the assumed geometry, unless another explains the misses.
  CacheGeometry caches;
  /// One for each level of each observation that has misses, in order.
  std::vector<protocol::Verdict> verdicts;
  /// Misses come from too few sets: candidates that pack their operands answer that.
  bool conflicts = false;
  /// The fastest variant spends little time on misses: wider vectors and more unrolling may help,
  /// and other cache tiles will not.
  bool notMemoryBound = false;
};

/// Give it the geometry that was first assumed and every observation so far; it keeps no state.
/// `inputs` are as for `predictMisses`.
Calibration calibrate(std::span<const Observation> observations, const CacheGeometry& assumed,
                      std::span<const protocol::Word> inputs = {});

} // namespace loopswap
