#include "passes/embed/pin_arithmetic.h"

#include "passes/embed/compound_calls.h"
#include "passes/embed/loop_values.h"
#include "passes/embed/representable.h"

#include <llvm/Analysis/OptimizationRemarkEmitter.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Transforms/Utils/SimplifyLibCalls.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

Intrinsic::ID intrinsicOf(const Instruction& instruction) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  return call != nullptr ? call->getIntrinsicID() : Intrinsic::not_intrinsic;
}

void replace(Instruction& old, Value* replacement) {
  old.replaceAllUsesWith(replacement);
  old.eraseFromParent();
}

void copyFlagsButContract(const Instruction& from, IRBuilder<>& builder) {
  FastMathFlags flags = from.getFastMathFlags();
  flags.setAllowContract(false);
  builder.setFastMathFlags(flags);
}

Value* createFma(IRBuilder<>& builder, Value* a, Value* b, Value* c) {
  return builder.CreateIntrinsic(Intrinsic::fma, {a->getType()}, {a, b, c});
}

void pinMulAdd(Instruction& call, bool fuses) {
  IRBuilder<> builder(&call);
  copyFlagsButContract(call, builder);
  Value* a = call.getOperand(0);
  Value* b = call.getOperand(1);
  Value* c = call.getOperand(2);
  replace(call,
          fuses ? createFma(builder, a, b, c) : builder.CreateFAdd(builder.CreateFMul(a, b), c));
}

/// As the backend does, this fuses only a product that nothing else needs.
void fusePair(Instruction& sum) {
  for (const unsigned side : {0U, 1U}) {
    auto* product = dyn_cast<Instruction>(sum.getOperand(side));
    if (product == nullptr || product->getOpcode() != Instruction::FMul ||
        !product->hasAllowContract() || !product->hasOneUse() ||
        product->getParent() != sum.getParent())
      continue;
    IRBuilder<> builder(&sum);
    copyFlagsButContract(sum, builder);
    Value* factor = product->getOperand(0);
    Value* addend = sum.getOperand(1 - side);
    if (sum.getOpcode() == Instruction::FSub) {
      Value*& negated = side == 0 ? addend : factor;
      negated = builder.CreateFNeg(negated);
    }
    replace(sum, createFma(builder, factor, product->getOperand(1), addend));
    product->eraseFromParent();
    return;
  }
}

void pinPairs(const std::vector<WeakVH>& arithmetic, bool fuses) {
  for (Value* value : arithmetic)
    if (auto* sum = cast_or_null<Instruction>(value);
        fuses && sum != nullptr && sum->hasAllowContract() &&
        is_contained({Instruction::FAdd, Instruction::FSub}, sum->getOpcode()))
      fusePair(*sum);
  for (Value* value : arithmetic)
    if (value != nullptr) cast<Instruction>(value)->setHasAllowContract(false);
}

/// By squaring, in the order that the backend uses.
void expandIntegerPower(Instruction& call) {
  IRBuilder<> builder(&call);
  copyFlagsButContract(call, builder);
  const APInt& exponent = cast<ConstantInt>(call.getOperand(1))->getValue();
  Value* one = ConstantFP::get(call.getType(), 1.0);
  Value* result = one;
  Value* square = call.getOperand(0);
  for (std::uint64_t rest = exponent.abs().getZExtValue(); rest != 0; rest /= 2) {
    if (rest % 2 != 0) result = result == one ? square : builder.CreateFMul(result, square);
    if (rest > 1) square = builder.CreateFMul(square, square);
  }
  replace(call, exponent.isNegative() ? builder.CreateFDiv(one, result) : result);
}

bool isPower(const Instruction& instruction) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  return call != nullptr && inexactFunctionOf(*call).starts_with("pow");
}

void simplifyPower(CallInst& call, FunctionAnalysisManager& analyses) {
  Function& function = *call.getFunction();
  OptimizationRemarkEmitter remarks(&function);
  LibCallSimplifier simplifier(function.getDataLayout(),
                               &analyses.getResult<TargetLibraryAnalysis>(function), nullptr,
                               nullptr, nullptr, remarks, nullptr, nullptr);
  SmallVector<Instruction*> added;
  IRBuilder<ConstantFolder, IRBuilderCallbackInserter> builder(
      call.getContext(), ConstantFolder(),
      IRBuilderCallbackInserter([&](Instruction* each) { added.push_back(each); }));
  builder.SetInsertPoint(&call);
  Value* simpler = simplifier.optimizeCall(&call, builder);
  if (simpler != nullptr && simpler != &call &&
      all_of(added, [](const Instruction* each) { return whyNotRepresentable(*each).empty(); }))
    return replace(call, simpler);
  for (Instruction* each : reverse(added)) each->eraseFromParent();
}

} // namespace

bool targetFuses(const Function& function) {
  const Triple& triple = function.getParent()->getTargetTriple();
  if (!triple.isX86()) return true;
  const StringRef cpu = function.getFnAttribute("target-cpu").getValueAsString();
  const StringRef features = function.getFnAttribute("target-features").getValueAsString();
  // Describing a processor takes longer than optimizing a small function.
  static thread_local StringMap<bool> answers;
  const auto [answer, isNew] = answers.try_emplace((cpu + " " + features).str());
  if (!isNew) return answer->second;
  std::string error;
  const Target* target = TargetRegistry::lookupTarget(triple, error);
  const std::unique_ptr<MCSubtargetInfo> processor(
      target->createMCSubtargetInfo(triple, cpu, features));
  return answer->second = processor->checkFeatures("+fma") || processor->checkFeatures("+fma4");
}

void pinSharedArithmetic(ArrayRef<BasicBlock*> blocks, FunctionAnalysisManager& analyses,
                         bool fuses) {
  const Function& function = *blocks.front()->getParent();
  for (Instruction& instruction : instructionsOf(blocks))
    if (!function.hasOptNone() && isPower(instruction) && !instruction.hasAllowReassoc())
      simplifyPower(cast<CallInst>(instruction), analyses);
  std::vector<WeakVH> exact;
  for (Instruction& instruction : instructionsOf(blocks))
    if (isa<FPMathOperator>(instruction) && !instruction.hasAllowReassoc())
      exact.emplace_back(&instruction);
  pinPairs(exact, fuses);
}

void pinCopiedArithmetic(Function& copy, bool fuses) {
  describeCompoundCalls(copy);
  for (Instruction& instruction : make_early_inc_range(instructions(copy)))
    pinIntrinsic(instruction, fuses);
  std::vector<WeakVH> arithmetic;
  for (Instruction& instruction : instructions(copy))
    if (isa<FPMathOperator>(instruction)) arithmetic.emplace_back(&instruction);
  pinPairs(arithmetic, fuses);
}

void pinIntrinsic(Instruction& operation, bool fuses) {
  if (intrinsicOf(operation) == Intrinsic::fmuladd)
    pinMulAdd(operation, fuses);
  else if (intrinsicOf(operation) == Intrinsic::powi)
    expandIntegerPower(operation);
}

FunctionCallee libraryFunctionOf(CallInst& call) {
  if (isCompoundCall(call)) return boundFunctionOf(call);
  const std::string name = inexactFunctionOf(call);
  if (name.empty() || call.hasApproxFunc()) return {};
  return call.getModule()->getOrInsertFunction(name, call.getFunctionType());
}

void keepAsCall(CallInst& call) {
  if (call.getIntrinsicID() == Intrinsic::sincos) return callSincosOfLibrary(call);
  FunctionCallee callee = libraryFunctionOf(call);
  if (!callee) return;
  if (isa<IntrinsicInst>(call)) {
    call.setCalledFunction(callee);
    call.setDoesNotAccessMemory();
    call.setDoesNotThrow();
    call.addFnAttr(Attribute::WillReturn);
  }
  call.addFnAttr(Attribute::NoBuiltin);
  call.addFnAttr(Attribute::NoInline); // Its body could be contracted otherwise here.
}

} // namespace loopswap::embed
