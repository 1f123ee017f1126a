#include "passes/embed/write_work_estimate.h"

#include "passes/embed/loop_values.h"

namespace loopswap::embed {
namespace {

using namespace llvm;

/// For an inner loop whose length depends on data.
constexpr double guessedTrips = 8;

Value* tripsOf(const Loop& loop, FrameEvaluator& evaluator, CopyAnalyses& analyses) {
  const SCEV* most = analyses.evolution.getSymbolicMaxBackedgeTakenCount(&loop);
  const std::optional<Evaluated> count = evaluator.evaluateCount(most, loop);
  if (!count) return nullptr;
  IRBuilderBase& builder = evaluator.builder();
  // A count that looks negative belongs to a loop that its guard skips.
  const bool wide = count->value->getType()->getIntegerBitWidth() >= 32;
  Value* trips = builder.CreateIntCast(count->value, builder.getInt64Ty(), wide);
  if (loop.isRotatedForm()) trips = builder.CreateAdd(trips, builder.getInt64(1));
  trips = builder.CreateSelect(builder.CreateIsNeg(trips), builder.getInt64(0), trips);
  return builder.CreateSIToFP(trips, builder.getDoubleTy());
}

Value* workPerIteration(const Loop& loop, FrameEvaluator& evaluator, CopyAnalyses& analyses) {
  IRBuilderBase& builder = evaluator.builder();
  Value* work = ConstantFP::get(builder.getDoubleTy(), ownInstructionCount(loop, analyses.loops));
  for (const Loop* inner : loop) {
    Value* trips = tripsOf(*inner, evaluator, analyses);
    if (trips == nullptr) trips = ConstantFP::get(builder.getDoubleTy(), guessedTrips);
    Value* each = workPerIteration(*inner, evaluator, analyses);
    work = builder.CreateFAdd(work, builder.CreateFMul(trips, each));
  }
  return work;
}

} // namespace

Function* writeWorkEstimate(const RegionCopy& region, CopyAnalyses& analyses) {
  FrameEvaluator evaluator(region, analyses, Type::getDoubleTy(region.copy->getContext()),
                           "loopswap.estimate_work");
  evaluator.chooseIteration(Iteration::Middle);
  const Loop& nest = **analyses.loops.begin();
  Value* trips = tripsOf(nest, evaluator, analyses);
  if (trips == nullptr) {
    evaluator.discard();
    return nullptr;
  }
  Value* each = workPerIteration(nest, evaluator, analyses);
  return evaluator.finish(evaluator.builder().CreateFMul(trips, each));
}

bool maySkipWork(const CopyAnalyses& analyses) {
  return any_of(analyses.loops.getLoopsInPreorder(), [&](const Loop* loop) {
    const Loop* outer = loop->getParentLoop();
    const BasicBlock* latch = outer != nullptr ? outer->getLoopLatch() : loop->getHeader();
    return loop->getExitingBlock() == nullptr || latch == nullptr ||
           !analyses.dominators.dominates(loop->getHeader(), latch);
  });
}

} // namespace loopswap::embed
