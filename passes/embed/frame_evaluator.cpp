#include "passes/embed/frame_evaluator.h"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

namespace loopswap::embed {

using namespace llvm;

CopyAnalyses::CopyAnalyses(Function& copy, TargetLibraryInfo& library)
    : dominators(copy), loops(dominators), assumptions(copy),
      evolution(copy, library, assumptions, dominators, loops) {
  for (Loop* loop : loops) formLCSSARecursively(*loop, dominators, &loops, nullptr);
}

bool CopyAnalyses::ends(const Loop& loop) {
  return all_of(loop.getLoopsInPreorder(), [&](const Loop* each) {
    if (isMustProgress(each)) return true;
    evolution.forgetLoop(each);
    return !isa<SCEVCouldNotCompute>(evolution.getSymbolicMaxBackedgeTakenCount(each));
  });
}

FrameEvaluator::FrameEvaluator(const RegionCopy& region, CopyAnalyses& analyses, Type* result,
                               const char* name)
    : region_(region), analyses_(analyses),
      function_(Function::Create(
          FunctionType::get(result, PointerType::getUnqual(result->getContext()), false),
          GlobalValue::PrivateLinkage, name, region.kernel->function->getParent())),
      builder_(BasicBlock::Create(result->getContext(), "", function_),
               InstSimplifyFolder(function_->getDataLayout())) {
  // Straight-line code gains little from the optimizer, and there is one for every region.
  for (const auto kind : {Attribute::OptimizeNone, Attribute::NoInline, Attribute::NoUnwind,
                          Attribute::Cold, Attribute::NoProfile})
    function_->addFnAttr(kind);
}

void FrameEvaluator::chooseIteration(Iteration iteration) {
  iteration_ = iteration;
  values_.clear();
  iterations_.clear();
  analyses_.evolution.forgetAllLoops();
}

void FrameEvaluator::distrust(unsigned input) {
  if (distrusted_.insert(input).second) values_.clear();
}

void FrameEvaluator::trustIf(unsigned input, Value* condition) {
  const auto [known, isNew] = trustedIf_.try_emplace(input, condition);
  if (!isNew) known->second = builder_.CreateAnd(known->second, condition);
  values_.clear();
}

void FrameEvaluator::trustAll() {
  trustedIf_.clear();
  distrusted_.clear();
  values_.clear();
}

Function* FrameEvaluator::finish(Value* result) {
  builder_.CreateRet(result);
  removeDeadCode(*function_);
  return function_;
}

void FrameEvaluator::discard() { function_->eraseFromParent(); }

void FrameEvaluator::dependOn(Evaluated& result, const Evaluated& operand) {
  result.valid = builder_.CreateAnd(result.valid, operand.valid);
  result.outermostLoop = std::min(result.outermostLoop, operand.outermostLoop);
}

std::optional<Evaluated> FrameEvaluator::evaluate(Value* value) {
  if (isa<UndefValue>(value)) return std::nullopt;
  if (isa<ConstantData>(value)) return Evaluated{value, builder_.getTrue()};
  auto* instruction = dyn_cast<Instruction>(value);
  if (instruction == nullptr) return std::nullopt;
  if (const auto input = region_.inputOf(value); input && derived_.contains(*input)) {
    if (distrusted_.contains(*input)) return std::nullopt;
    Evaluated result = derived_[*input];
    if (Value* condition = trustedIf_.lookup(*input))
      result.valid = builder_.CreateAnd(result.valid, condition);
    return result;
  }
  if (const auto [known, isNew] = values_.try_emplace(value); !isNew) return known->second;
  const std::optional<Evaluated> result = evaluateAnew(*instruction);
  return values_[value] = result;
}

std::optional<Evaluated> FrameEvaluator::evaluateAnew(Instruction& instruction) {
  Evaluated result{.valid = builder_.getTrue()};
  if (const auto input = region_.inputOf(&instruction)) {
    result.value = loadWord(builder_, instruction.getType(), frame(), *input);
    return result;
  }
  if (auto* phi = dyn_cast<PHINode>(&instruction)) return evaluatePhi(*phi);
  if (!isIndexArithmetic(instruction)) return std::nullopt;

  SmallVector<Value*> operands;
  auto* call = dyn_cast<IntrinsicInst>(&instruction);
  for (Value* operand : call != nullptr ? call->args() : instruction.operands()) {
    const std::optional<Evaluated> known = evaluate(operand);
    if (!known) return std::nullopt;
    dependOn(result, *known);
    operands.push_back(known->value);
  }
  if (call != nullptr) {
    result.value = builder_.CreateBinaryIntrinsic(call->getIntrinsicID(), operands[0], operands[1]);
    return result;
  }
  Instruction* clone = instruction.clone();
  for (const auto [index, operand] : enumerate(operands)) clone->setOperand(index, operand);
  clone->dropPoisonGeneratingAnnotations();
  clone->setDebugLoc({});
  result.value = builder_.Insert(clone);
  if (canCreatePoison(cast<Operator>(clone))) result.value = builder_.CreateFreeze(clone);
  return result;
}

std::optional<Evaluated> FrameEvaluator::evaluatePhi(PHINode& phi) {
  const Loop* loop = analyses_.loops.getLoopFor(phi.getParent());
  if (loop == nullptr || loop->getHeader() != phi.getParent()) return std::nullopt;
  std::optional<Evaluated> result;
  if (!iterationOf(*loop)) {
    result = evaluate(phi.getIncomingValueForBlock(loop->getLoopPreheader()));
  } else if (phi.getType()->isIntOrPtrTy()) {
    result = evaluate(analyses_.evolution.getSCEV(&phi), loop);
    if (result) result->value = builder_.CreateBitOrPointerCast(result->value, phi.getType());
  }
  if (result) result->outermostLoop = std::min(result->outermostLoop, loop->getLoopDepth());
  return result;
}

std::optional<Evaluated> FrameEvaluator::iterationOf(const Loop& loop) {
  if (iteration_ == Iteration::First) return std::nullopt;
  if (const auto [known, isNew] = iterations_.try_emplace(&loop); !isNew) return known->second;
  std::optional<Evaluated> middle;
  if (analyses_.ends(loop))
    middle = evaluateCount(analyses_.evolution.getBackedgeTakenCount(&loop), loop);
  if (middle && middle->value->getType()->isIntegerTy(1)) middle.reset();
  if (middle) middle->value = builder_.CreateLShr(middle->value, 1);
  return iterations_[&loop] = middle;
}

std::optional<Evaluated> FrameEvaluator::evaluateCount(const SCEV* count, const Loop& loop) {
  if (isa<SCEVCouldNotCompute>(count)) return std::nullopt;
  const Loop* scope = loop.getParentLoop();
  return evaluate(analyses_.evolution.getSCEVAtScope(count, scope), scope);
}

/// Pointers come out as integers.
std::optional<Evaluated> FrameEvaluator::evaluate(const SCEV* expression, const Loop* scope) {
  if (const auto* constant = dyn_cast<SCEVConstant>(expression))
    return evaluate(constant->getValue());
  if (const auto* unknown = dyn_cast<SCEVUnknown>(expression)) {
    // Only a value that is the same in every iteration may be taken out of its context.
    if (!region_.isInvariant(unknown->getValue())) return std::nullopt;
    std::optional<Evaluated> result = evaluate(unknown->getValue());
    if (result && result->value->getType()->isPointerTy())
      result->value = builder_.CreatePtrToInt(result->value, builder_.getInt64Ty());
    return result;
  }

  Evaluated result{.valid = builder_.getTrue()};
  SmallVector<Value*> operands;
  for (const SCEV* operand : expression->operands()) {
    const std::optional<Evaluated> known = evaluate(operand, scope);
    if (!known) return std::nullopt;
    dependOn(result, *known);
    operands.push_back(known->value);
  }
  if (const auto* series = dyn_cast<SCEVAddRecExpr>(expression)) {
    if (!series->isAffine() || !series->getLoop()->contains(scope)) return std::nullopt;
    result.value = operands[0];
    if (const std::optional<Evaluated> steps = iterationOf(*series->getLoop())) {
      dependOn(result, *steps);
      Value* count = builder_.CreateZExtOrTrunc(steps->value, operands[1]->getType());
      result.value = builder_.CreateAdd(operands[0], builder_.CreateMul(count, operands[1]));
    }
    return result;
  }
  result.value = combine(*expression, operands);
  return result.value != nullptr ? std::optional(result) : std::nullopt;
}

Value* FrameEvaluator::combine(const SCEV& expression, ArrayRef<Value*> operands) {
  const SCEVTypes kind = expression.getSCEVType();
  if (operands.empty()) return nullptr;
  if (isa<SCEVCastExpr>(expression))
    return builder_.CreateIntCast(operands[0], expression.getType(), kind == scSignExtend);
  const auto choose = [&](Intrinsic::ID choice, Value* a, Value* b) {
    return builder_.CreateSelect(builder_.CreateICmp(MinMaxIntrinsic::getPredicate(choice), a, b),
                                 a, b);
  };
  Value* result = operands[0];
  for (Value* next : operands.drop_front()) switch (kind) {
    case scAddExpr: result = builder_.CreateAdd(result, next); break;
    case scMulExpr: result = builder_.CreateMul(result, next); break;
    case scUDivExpr:
      next = choose(Intrinsic::umax, next, ConstantInt::get(next->getType(), 1));
      result = builder_.CreateUDiv(result, next);
      break;
    case scSMaxExpr: result = choose(Intrinsic::smax, result, next); break;
    case scSMinExpr: result = choose(Intrinsic::smin, result, next); break;
    case scUMaxExpr: result = choose(Intrinsic::umax, result, next); break;
    case scUMinExpr:
    case scSequentialUMinExpr: result = choose(Intrinsic::umin, result, next); break;
    default: return nullptr;
    }
  return result;
}

} // namespace loopswap::embed
