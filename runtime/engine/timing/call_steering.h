// Tells the callers of a shape how often to take a sample, whether to run a call in pieces, and
// whether its region may back off.
#pragma once

#include "runtime/engine/timing/round_runner.h"

namespace loopswap::engine {

/// A variant's call that takes longer than this is tuned while it runs.
inline constexpr double longCallNs = 250e6;

/// What a policy asks of callers.
struct SamplingPlan {
  /// The variant whose time is taken for that of the next calls.
  VariantId typical = 0;
  /// After a round, this many samples are taken often, and later ones rarely.
  std::uint64_t frequentSamples = 0;
  /// A long call may run in pieces, each of which is a sample.
  bool allowsPieces = false;
};

class CallSteering {
public:
  CallSteering(const ShapeRecord& record, const VariantTable& variants, const RoundRunner& rounds)
      : record_(record), variants_(variants), rounds_(rounds) {}

  /// `verifies` says that a variant is waiting for its shadow run.
  void update(const SamplingPlan& plan, bool verifies);

private:
  void setSamplePeriod(const SamplingPlan& plan);
  void setPieces(const SamplingPlan& plan);
  void setActive(bool active);

  const ShapeRecord& record_;
  const VariantTable& variants_;
  const RoundRunner& rounds_;
  /// The shape is counted in `Region::activeShapes`.
  bool active_ = false;
};

} // namespace loopswap::engine
