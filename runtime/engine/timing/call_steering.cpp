#include "runtime/engine/timing/call_steering.h"

#include <cmath>

namespace loopswap::engine {
namespace {

/// The time from one sample to the next.
constexpr double frequentSampleNs = 200e3;
constexpr double rareSampleNs = 10e6;

constexpr double shortestPieceNs = 20e6;
constexpr double mostPieces = 32;
constexpr std::int64_t leastPieces = 4;
/// A piece has enough steps for a tile in time, or else a multiple of every register tile's size.
constexpr std::int64_t timeTileSteps = 16;
constexpr std::int64_t registerTileSteps = 48;

} // namespace

void CallSteering::update(const SamplingPlan& plan, bool verifies) {
  setSamplePeriod(plan);
  setPieces(plan);
  setActive(variants_.incumbent() != 0 || rounds_.running() || verifies);
}

void CallSteering::setSamplePeriod(const SamplingPlan& plan) {
  dispatch::Shape& shape = record_.shape();
  if (const double ns = variants_.medianNs(plan.typical); ns > 0)
    shape.typicalNs = static_cast<Nanoseconds>(ns);
  const Nanoseconds typicalNs = shape.typicalNs;
  if (typicalNs <= 0) return;
  const bool frequent = rounds_.samplesSinceRound() < plan.frequentSamples;
  const double period =
      (frequent ? frequentSampleNs : rareSampleNs) / static_cast<double>(typicalNs);
  // The period is odd, so that it does not fall in step with calls that alternate.
  shape.samplePeriod = static_cast<std::uint64_t>(period) | 1;
}

void CallSteering::setPieces(const SamplingPlan& plan) {
  dispatch::Shape& shape = record_.shape();
  const VariantId incumbent = variants_.incumbent();
  const std::int64_t stepCount = record_.contract().stepCount;
  double ns = variants_.medianNs(incumbent);
  if (ns == 0) ns = variants_[incumbent].predictedNs();
  if (!(plan.allowsPieces && incumbent != 0 && ns > longCallNs && stepCount >= leastPieces)) {
    shape.stepsPerPiece = 0;
    return;
  }
  // The size stays the same throughout, or times would not be comparable.
  if (shape.stepsPerPiece != 0) return;
  const double share = std::max(1 / mostPieces, shortestPieceNs / ns);
  const auto steps = static_cast<std::int64_t>(std::ceil(share * static_cast<double>(stepCount)));
  shape.stepsPerPiece =
      steps < registerTileSteps / 2
          ? std::min(timeTileSteps, stepCount / leastPieces)
          : (steps + registerTileSteps - 1) / registerTileSteps * registerTileSteps;
}

void CallSteering::setActive(bool active) {
  dispatch::Region& region = *record_.shape().region;
  if (active != std::exchange(active_, active)) region.activeShapes += active ? 1 : -1;
  if (active) region.endBackOff();
}

} // namespace loopswap::engine
