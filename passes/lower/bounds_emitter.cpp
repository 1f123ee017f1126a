#include "passes/lower/bounds_emitter.h"

namespace loopswap {

/// Constraints are over the unbounded integers, so their arithmetic must not wrap.
llvm::Type* BoundsEmitter::typeThatHolds(const Constraints& constraints) {
  for (const Affine& constraint : constraints)
    for (const std::string& counter : wideCounters)
      if (constraint.uses(counter)) return builder_.getInt128Ty();
  return builder_.getInt64Ty();
}

llvm::Value* BoundsEmitter::conditionOf(const Constraints& constraints) {
  Value* all = builder_.getTrue();
  for (const Affine& constraint : constraints) {
    Value* holds =
        builder_.CreateIsNotNeg(function_.emitAcrossLanes(constraint, typeThatHolds({constraint})));
    const bool perLane = holds->getType()->isVectorTy() || all->getType()->isVectorTy();
    all = perLane ? builder_.CreateAnd(function_.spread(holds), function_.spread(all))
                  : builder_.CreateAnd(holds, all);
  }
  return all;
}

llvm::Value* BoundsEmitter::boundOf(const Loop& loop, std::int64_t sign) {
  llvm::Type* type = typeThatHolds(loop.bounds);
  const auto number = [&](std::int64_t value) { return llvm::ConstantInt::getSigned(type, value); };
  Value* tightest = nullptr;
  for (const Affine& bound : loop.bounds) {
    const std::int64_t divisor = bound.factorOf(loop.counter) * sign;
    if (divisor <= 0) continue;
    const Affine rest = bound.without(loop.counter);
    Value* limit = function_.emitAffine(sign > 0 ? -rest + (divisor - 1) : rest, type);
    if (divisor > 1) {
      Value* roundedDown = builder_.CreateSelect(
          builder_.CreateIsNeg(limit), builder_.CreateSub(limit, number(divisor - 1)), limit);
      limit = builder_.CreateSDiv(roundedDown, number(divisor));
    }
    tightest = tightest == nullptr
                   ? limit
                   : builder_.CreateBinaryIntrinsic(
                         sign > 0 ? llvm::Intrinsic::smax : llvm::Intrinsic::smin, tightest, limit);
  }
  return tightest;
}

} // namespace loopswap
