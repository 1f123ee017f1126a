#include "passes/embed/compound_calls.h"

#include "passes/embed/prepare_kernels.h"
#include "passes/raise/library_call_kinds.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Local.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

constexpr StringLiteral wrapperPrefix = "loopswap.results.";

/// A function of the library that gives results through pointers.
struct PointerFunction {
  /// `frexp` returns its first result, and `sincos` returns none.
  bool isSincos = false;
  Type* real = nullptr;

  [[nodiscard]] std::string name() const {
    return std::string(isSincos ? "sincos" : "frexp") + (real->isFloatTy() ? "f" : "");
  }
  [[nodiscard]] StructType* results() const {
    return StructType::get(real, isSincos ? real : Type::getInt32Ty(real->getContext()));
  }
  [[nodiscard]] FunctionType* type() const {
    Type* pointer = PointerType::getUnqual(real->getContext());
    return isSincos ? FunctionType::get(Type::getVoidTy(real->getContext()),
                                        {real, pointer, pointer}, false)
                    : FunctionType::get(real, {real, pointer}, false);
  }
  [[nodiscard]] Function* declareIn(Module& module) const {
    return dyn_cast<Function>(module.getOrInsertFunction(name(), type()).getCallee());
  }
};

std::optional<PointerFunction> wrappedBy(const CallBase& call) {
  StringRef name = call.getCalledOperand()->getName();
  if (!isa<Function>(call.getCalledOperand()) || !name.consume_front(wrapperPrefix))
    return std::nullopt;
  return PointerFunction{name.starts_with("sincos"), call.getArgOperand(0)->getType()};
}

Function* wrapperOf(const PointerFunction& callee, Module& module) {
  const std::string name = (wrapperPrefix + callee.name()).str();
  if (Function* known = module.getFunction(name)) return known;
  Function* wrapper = Function::Create(FunctionType::get(callee.results(), callee.real, false),
                                       GlobalValue::InternalLinkage, name, module);
  wrapper->addFnAttr(Attribute::AlwaysInline);
  wrapper->setDoesNotThrow();
  wrapper->setWillReturn();
  wrapper->setMemoryEffects(callee.isSincos ? MemoryEffects::errnoMemOnly(ModRefInfo::Mod)
                                            : MemoryEffects::none());
  IRBuilder<> builder(BasicBlock::Create(module.getContext(), "", wrapper));
  SmallVector<Value*> arguments{wrapper->getArg(0)};
  for (Type* result : callee.results()->elements().drop_front(callee.isSincos ? 0 : 1))
    arguments.push_back(builder.CreateAlloca(result));
  Value* returned =
      builder.CreateCall(module.getOrInsertFunction(callee.name(), callee.type()), arguments);
  const std::array<Value*, 2> results{
      callee.isSincos ? builder.CreateLoad(callee.real, arguments[1]) : returned,
      builder.CreateLoad(callee.results()->getElementType(1), arguments.back())};
  builder.CreateAggregateRet(results.data(), results.size());
  return wrapper;
}

void callThroughWrapper(CallInst& call, const PointerFunction& callee) {
  IRBuilder<> builder(&call);
  Value* both = builder.CreateCall(wrapperOf(callee, *call.getModule()), call.getArgOperand(0));
  Value* first = builder.CreateExtractValue(both, 0);
  Value* second = builder.CreateExtractValue(both, 1);
  if (callee.isSincos)
    builder.CreateStore(first, call.getArgOperand(1));
  else
    call.replaceAllUsesWith(first);
  builder.CreateStore(second, call.getArgOperand(call.arg_size() - 1));
  call.eraseFromParent();
}

/// `sincos` sets errno for an infinity, to the value that `sqrt` gives it for a negative operand.
/// Variants follow that of a square root at almost no cost.
void reportInfinity(Value* operand, IRBuilder<>& builder) {
  Type* real = operand->getType();
  Value* infinite = builder.CreateFCmpOEQ(builder.CreateUnaryIntrinsic(Intrinsic::fabs, operand),
                                          ConstantFP::getInfinity(real));
  CallInst* root = builder.CreateCall(
      builder.GetInsertBlock()->getModule()->getOrInsertFunction(
          real->isFloatTy() ? "sqrtf" : "sqrt", real, real),
      builder.CreateSelect(infinite, ConstantFP::get(real, -1), ConstantFP::get(real, 1)));
  root->setMemoryEffects(MemoryEffects::errnoMemOnly(ModRefInfo::Mod));
  root->setDoesNotThrow();
  root->addFnAttr(Attribute::WillReturn);
}

bool isComplexArithmetic(LibraryCallKind kind) {
  return kind == LibraryCallKind::ComplexProduct || kind == LibraryCallKind::ComplexQuotient;
}

bool isCompoundCallIn(const Value* value, const BasicBlock* block) {
  const auto* call = dyn_cast<CallInst>(value);
  return call != nullptr && call->getParent() == block && isCompoundCall(*call);
}

bool takesOnePart(const Value* value) {
  const auto* element = dyn_cast<ExtractElementInst>(value);
  return element != nullptr ? isa<ConstantInt>(element->getIndexOperand())
                            : isa<ExtractValueInst>(value);
}

/// A constant, or what the block inserts into one.
bool isPackedIn(const Value* pair, const BasicBlock* block) {
  const auto* insertion = dyn_cast<InsertElementInst>(pair);
  if (insertion == nullptr) return isa<ConstantData>(pair);
  return insertion->getParent() == block && insertion->hasOneUse() &&
         isa<ConstantInt>(insertion->getOperand(2)) && isPackedIn(insertion->getOperand(0), block);
}

void packAnew(CallInst& call) {
  Value* old = call.getArgOperand(0);
  const auto* source = dyn_cast<CallInst>(old);
  IRBuilder<> builder(&call);
  std::array<Value*, 2> parts{};
  for (unsigned part = 0; part < parts.size(); ++part)
    parts[part] = source != nullptr && isCompoundCall(*source)
                      ? builder.CreateExtractElement(old, part)
                      : findScalarElement(old, part);
  if (is_contained(parts, nullptr)) return;
  Value* half = builder.CreateInsertElement(old->getType(), parts[0], std::uint64_t{0});
  call.setArgOperand(0, builder.CreateInsertElement(half, parts[1], 1));
  while (auto* unused = old->use_empty() ? dyn_cast<InsertElementInst>(old) : nullptr) {
    old = unused->getOperand(0);
    unused->eraseFromParent();
  }
}

} // namespace

bool isCompoundCall(const CallBase& call) {
  if (wrappedBy(call)) return true;
  const std::optional<LibraryCall> found = libraryCallOf(call);
  return found && (!call.isNoBuiltin() || isComplexArithmetic(found->kind));
}

bool isPartOfCompoundCall(const Instruction& instruction) {
  const BasicBlock* block = instruction.getParent();
  if (takesOnePart(&instruction)) return isCompoundCallIn(instruction.getOperand(0), block);
  if (isa<InsertElementInst>(instruction))
    return isPackedIn(&instruction, block) && (isCompoundCallIn(instruction.user_back(), block) ||
                                               (isa<InsertElementInst>(instruction.user_back()) &&
                                                isPartOfCompoundCall(*instruction.user_back())));
  if (!isCompoundCallIn(&instruction, block)) return false;
  const Value* operand = instruction.getOperand(0);
  const bool givesTwo = instruction.getType()->isStructTy() || instruction.getType()->isVectorTy();
  return (!operand->getType()->isVectorTy() || isPackedIn(operand, block)) &&
         (!givesTwo || all_of(instruction.users(), [&](const User* user) {
           return takesOnePart(user) && cast<Instruction>(user)->getParent() == block;
         }));
}

void gatherCompoundCalls(Function& function) {
  SmallVector<CallInst*> calls;
  for (Instruction& instruction : instructions(function))
    if (isCompoundCallIn(&instruction, instruction.getParent()))
      calls.push_back(cast<CallInst>(&instruction));
  for (CallInst* call : calls)
    if (call->getArgOperand(0)->getType()->isVectorTy()) packAnew(*call);
  for (CallInst* call : calls)
    for (User* user : call->users())
      if (auto* part = cast<Instruction>(user);
          takesOnePart(part) && part->getParent() != call->getParent())
        part->moveAfter(call);
}

void returnPointerResults(Module& module, bool optimizing) {
  for (Type* real : {Type::getFloatTy(module.getContext()), Type::getDoubleTy(module.getContext())})
    for (const bool isSincos : {false, true}) {
      const PointerFunction callee{isSincos, real};
      Function* declared = module.getFunction(callee.name());
      if (declared == nullptr || !declared->isDeclaration() ||
          declared->getFunctionType() != callee.type())
        continue;
      for (User* user : SmallSetVector<User*, 8>(declared->user_begin(), declared->user_end()))
        if (auto* call = dyn_cast<CallInst>(user);
            call != nullptr && call->getCalledFunction() == declared && !call->isNoBuiltin() &&
            !call->isMustTailCall() && whyUntouchable(*call->getFunction(), optimizing).empty())
          callThroughWrapper(*call, callee);
    }
}

void callSincosOfLibrary(CallInst& call) {
  call.setCalledFunction(wrapperOf({true, call.getArgOperand(0)->getType()}, *call.getModule()));
}

void describeCompoundCalls(Function& copy) {
  for (Instruction& instruction : make_early_inc_range(instructions(copy))) {
    auto* call = dyn_cast<CallInst>(&instruction);
    if (call == nullptr) continue;
    if (const std::optional<PointerFunction> callee = wrappedBy(*call)) {
      IRBuilder<> builder(call);
      Value* operand = call->getArgOperand(0);
      if (callee->isSincos) reportInfinity(operand, builder);
      call->replaceAllUsesWith(builder.CreateIntrinsic(
          call->getType(), callee->isSincos ? Intrinsic::sincos : Intrinsic::frexp, operand));
      call->eraseFromParent();
    } else if (const auto found = libraryCallOf(*call); found && isComplexArithmetic(found->kind)) {
      call->setDoesNotAccessMemory();
    }
  }
}

Function* boundFunctionOf(CallInst& call) {
  const std::optional<PointerFunction> wrapped = wrappedBy(call);
  if (wrapped ? wrapped->isSincos : call.getIntrinsicID() == Intrinsic::sincos)
    return PointerFunction{true, call.getArgOperand(0)->getType()}.declareIn(*call.getModule());
  const std::optional<LibraryCall> found = libraryCallOf(call);
  const bool isInexact = found && (isComplexArithmetic(found->kind) ||
                                   found->kind == LibraryCallKind::ComplexMagnitude);
  return isInexact ? call.getCalledFunction() : nullptr;
}

} // namespace loopswap::embed
