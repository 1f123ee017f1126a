#include "passes/lower/extreme_emitter.h"

#include "passes/lower/active_lanes.h"

#include <unordered_map>

namespace loopswap {
namespace {

using llvm::Value;

class ExtremeEmitter {
public:
  ExtremeEmitter(FunctionBuilder& function, OperationEmitter& operations,
                 const RunningExtreme& extreme, const std::vector<Value*>& inputs)
      : function_(function), builder_(function.builder()), operations_(operations),
        extreme_(extreme), inputs_(inputs) {}

  void emit(MemoryEmitter& memory, const Access& cell) {
    Value* const old = memory.emitLoad(cell);
    Value* const unchanged = function_.spread(old);
    Value* tried = function_.spread(emitUpdate(old, inputs_));
    if (function_.lanes.mask != nullptr)
      tried = builder_.CreateSelect(function_.lanes.mask, tried, unchanged);
    llvm::Type* bits = tried->getType()->getWithNewType(builder_.getIntNTy(bitsOf(cell.type)));
    Value* changes = builder_.CreateICmpNE(builder_.CreateBitCast(tried, bits),
                                           builder_.CreateBitCast(unchanged, bits));
    emitSeldom(function_, activeLaneBits(function_, changes), [&] {
      Value* best = operations_.reduceLanes(
          extreme_.keepsLeast ? ReductionKind::FMin : ReductionKind::FMax, tried);
      memory.emitStore(cell, best, false);
      emitSeldom(function_, orderMatters(old, best),
                 [&] { memory.emitStore(cell, emitInOrder(old), false); });
    });
  }

private:
  Value* emitUpdate(Value* old, const std::vector<Value*>& inputs) {
    std::unordered_map<const ExprNode*, Value*> values;
    for (std::size_t index = 0; index < inputs.size(); ++index)
      values[extreme_.inputs[index].get()] = inputs[index];
    const std::function<Value*(const Expr&)> emitExpr = [&](const Expr& expr) {
      if (const auto known = values.find(expr.get()); known != values.end()) return known->second;
      if (expr->op == Op::Load) return old;
      std::vector<Value*> operands;
      operands.reserve(expr->operands.size());
      for (const Expr& operand : expr->operands) operands.push_back(emitExpr(operand));
      return values[expr.get()] = operations_.emitOperation(*expr, std::move(operands));
    };
    return emitExpr(extreme_.update);
  }

  Value* orderMatters(Value* old, Value* best) {
    Value* nan = function_.spread(builder_.CreateFCmpUNO(old, old));
    for (Value* input : inputs_)
      if (input->getType()->isFPOrFPVectorTy())
        // A key that a condition passes over may be poison.
        nan = builder_.CreateOr(
            nan, function_.spread(builder_.CreateFreeze(builder_.CreateFCmpUNO(input, input))));
    return builder_.CreateOr(
        builder_.CreateIsNotNull(activeLaneBits(function_, nan)),
        builder_.CreateFCmpUEQ(best, llvm::ConstantFP::getZero(old->getType())));
  }

  Value* emitInOrder(Value* old) {
    Value* const running = function_.atEntry().CreateAlloca(old->getType());
    builder_.CreateStore(old, running);
    forEachLane(function_, activeLaneBits(function_, builder_.getTrue()), inputs_,
                [&](Value* /*lane*/, const std::vector<Value*>& own) {
                  builder_.CreateStore(
                      emitUpdate(builder_.CreateLoad(old->getType(), running), own), running);
                });
    return builder_.CreateLoad(old->getType(), running);
  }

  FunctionBuilder& function_;
  llvm::IRBuilder<>& builder_;
  OperationEmitter& operations_;
  const RunningExtreme& extreme_;
  const std::vector<Value*>& inputs_;
};

} // namespace

void emitRunningExtreme(FunctionBuilder& function, OperationEmitter& operations,
                        MemoryEmitter& memory, const Access& cell, const RunningExtreme& extreme,
                        const std::vector<Value*>& inputs) {
  ExtremeEmitter(function, operations, extreme, inputs).emit(memory, cell);
}

} // namespace loopswap
