#include "passes/raise/library_calls.h"

#include "passes/raise/library_call_kinds.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

namespace loopswap::raising {
namespace {

constexpr llvm::StringLiteral treeNameAttribute = "loopswap-tree-name";

llvm::CallInst* createTreeCall(llvm::IRBuilder<>& builder, const std::string& name,
                               llvm::Type* result, llvm::ArrayRef<llvm::Value*> operands,
                               bool setsErrno = false) {
  llvm::SmallVector<llvm::Type*> types;
  for (const llvm::Value* operand : operands) types.push_back(operand->getType());
  llvm::FunctionCallee callee = builder.GetInsertBlock()->getModule()->getOrInsertFunction(
      name + ".of" + std::to_string(operands.size()),
      llvm::FunctionType::get(result, types, false));
  llvm::cast<llvm::Function>(callee.getCallee())->addFnAttr(treeNameAttribute, name);
  llvm::CallInst* call = builder.CreateCall(callee, operands);
  call->setMemoryEffects(setsErrno ? llvm::MemoryEffects::errnoMemOnly(llvm::ModRefInfo::Mod)
                                   : llvm::MemoryEffects::none());
  call->setDoesNotThrow();
  call->addFnAttr(llvm::Attribute::WillReturn);
  return call;
}

/// What one call gives, as one value for each of its results.
class CallExpander {
public:
  using Value = llvm::Value;
  using Results = llvm::SmallVector<Value*, 2>;

  explicit CallExpander(llvm::CallInst& call)
      : call_(call), builder_(&call), x_(call.getArgOperand(0)),
        real_(x_->getType()->getScalarType()), format_(real_->getFltSemantics()),
        bits_(builder_.getIntNTy(real_->getScalarSizeInBits())),
        fractionBits_(llvm::APFloat::semanticsPrecision(format_) - 1),
        bias_(llvm::APFloat::semanticsMaxExponent(format_)) {}

  /// Empty if an operand has a form that the plugin does not make.
  Results expand(LibraryCallKind kind, const std::string& symbol) {
    using enum LibraryCallKind;
    switch (kind) {
    case ComplexProduct:
    case ComplexQuotient:
    case Sincos: return {part(symbol + ".0"), part(symbol + ".1")};
    case ComplexMagnitude: return magnitude(symbol);
    case Modf: return modf();
    case Frexp: return frexp();
    case Ldexp: return {ldexp(symbol)};
    case Lround: return {toInteger(symbol, llvm::Intrinsic::round)};
    case Lrint: break;
    }
    return {toInteger(symbol, llvm::Intrinsic::rint)};
  }

private:
  Value* real(const llvm::APFloat& value) { return llvm::ConstantFP::get(real_, value); }
  Value* powerOfTwo(int exponent) {
    return real(scalbn(llvm::APFloat::getOne(format_), exponent, llvm::APFloat::rmTowardZero));
  }
  Value* zero() { return llvm::ConstantFP::getZero(real_); }
  Value* integer(std::int64_t value) {
    return llvm::ConstantInt::getSigned(builder_.getInt32Ty(), value);
  }
  Value* absolute(Value* value) {
    return builder_.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, value);
  }
  Value* isBelowNormal(Value* value) {
    return builder_.CreateFCmpOLT(absolute(value), powerOfTwo(1 - bias_));
  }
  Value* isNotFinite(Value* value) {
    return builder_.CreateFCmpUEQ(absolute(value), llvm::ConstantFP::getInfinity(real_));
  }

  Value* part(const std::string& name) {
    return createTreeCall(builder_, name, real_, llvm::SmallVector<Value*>(call_.args()));
  }

  Value* guarded(const std::string& symbol, Value* condition, Value* usual) {
    llvm::SmallVector<Value*> operands{condition, usual};
    llvm::append_range(operands, call_.args());
    return createTreeCall(builder_, symbol, usual->getType(), operands, !call_.onlyReadsMemory());
  }

  Results magnitude(const std::string& symbol) {
    llvm::SmallVector<Value*> parts(call_.args());
    if (x_->getType()->isVectorTy())
      parts = {llvm::findScalarElement(x_, 0), llvm::findScalarElement(x_, 1)};
    if (llvm::is_contained(parts, nullptr)) return {};
    return {createTreeCall(builder_, symbol, real_, parts, !call_.onlyReadsMemory())};
  }

  /// The difference is exact. An infinity has no fraction.
  Results modf() {
    Value* whole = builder_.CreateUnaryIntrinsic(llvm::Intrinsic::trunc, x_);
    Value* rest = builder_.CreateSelect(builder_.CreateFCmpOEQ(x_, whole), zero(),
                                        builder_.CreateFSub(x_, whole));
    return {builder_.CreateCopySign(rest, x_), whole};
  }

  /// A denormal is first scaled into the normal range. Zeros, infinities and NaNs stay as they are,
  /// with an exponent of 0.
  Results frexp() {
    const int scale = static_cast<int>(fractionBits_) + 1;
    const std::uint64_t exponentMask = static_cast<std::uint64_t>((2 * bias_) + 1) << fractionBits_;
    Value* tiny = isBelowNormal(x_);
    Value* bits = builder_.CreateBitCast(
        builder_.CreateFMul(x_, builder_.CreateSelect(tiny, powerOfTwo(scale), powerOfTwo(0))),
        bits_);
    Value* field = builder_.CreateAnd(bits, exponentMask);
    Value* exponent = builder_.CreateSub(
        builder_.CreateTrunc(builder_.CreateLShr(field, fractionBits_), builder_.getInt32Ty()),
        builder_.CreateSelect(tiny, integer(bias_ - 1 + scale), integer(bias_ - 1)));
    Value* fraction =
        builder_.CreateBitCast(builder_.CreateOr(builder_.CreateXor(bits, field),
                                                 builder_.CreateBitCast(powerOfTwo(-1), bits_)),
                               real_);
    Value* stays = builder_.CreateOr(builder_.CreateFCmpOEQ(x_, zero()), isNotFinite(x_));
    return {builder_.CreateSelect(stays, x_, fraction),
            builder_.CreateSelect(stays, integer(0), exponent)};
  }

  /// A product with a power of two is exact if it is a normal number. The library takes the other
  /// cases, in some of which it sets errno.
  Value* ldexp(const std::string& symbol) {
    Value* wanted = call_.getArgOperand(1);
    Value* exponent = builder_.CreateBinaryIntrinsic(
        llvm::Intrinsic::smax, integer(1 - bias_),
        builder_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, wanted, integer(bias_)));
    Value* field = builder_.CreateZExt(builder_.CreateAdd(exponent, integer(bias_)), bits_);
    Value* product = builder_.CreateFMul(
        x_, builder_.CreateBitCast(builder_.CreateShl(field, fractionBits_), real_));
    Value* doubtful = builder_.CreateOr(
        {builder_.CreateICmpNE(exponent, wanted), isBelowNormal(product), isNotFinite(product)});
    return guarded(symbol, builder_.CreateAnd(doubtful, builder_.CreateFCmpUNE(x_, zero())),
                   product);
  }

  /// The library takes the operands that may not fit the result, which is then its choice.
  Value* toInteger(const std::string& symbol, llvm::Intrinsic::ID rounding) {
    llvm::Type* type = call_.getType();
    Value* large = builder_.CreateFCmpUGE(
        absolute(x_), powerOfTwo(static_cast<int>(type->getIntegerBitWidth()) - 2));
    Value* usual = builder_.CreateFPToSI(builder_.CreateUnaryIntrinsic(rounding, x_), type);
    return builder_.CreateTrunc(
        guarded(symbol, large, builder_.CreateSExt(usual, builder_.getInt64Ty())), type);
  }

  llvm::CallInst& call_;
  llvm::IRBuilder<> builder_;
  Value* x_;
  llvm::Type* real_;
  const llvm::fltSemantics& format_;
  llvm::IntegerType* bits_;
  unsigned fractionBits_;
  int bias_;
};

/// Two results are packed again, for the clean-up to take apart.
void replaceByResults(llvm::CallInst& call, llvm::ArrayRef<llvm::Value*> results) {
  llvm::IRBuilder<> builder(&call);
  llvm::Value* whole = results.size() == 1 ? results[0] : llvm::PoisonValue::get(call.getType());
  for (unsigned part = 0; results.size() > 1 && part < results.size(); ++part)
    whole = call.getType()->isVectorTy() ? builder.CreateInsertElement(whole, results[part], part)
                                         : builder.CreateInsertValue(whole, results[part], part);
  call.replaceAllUsesWith(whole);
  call.eraseFromParent();
}

/// `if (test) x = part(...)` becomes `x = part(test, x, ...)`.
bool guardPart(llvm::CallInst& call) {
  llvm::BasicBlock* arm = call.getParent();
  llvm::BasicBlock* before = arm->getSinglePredecessor();
  auto* branch = before ? llvm::dyn_cast<llvm::BranchInst>(before->getTerminator()) : nullptr;
  auto* phi = call.hasOneUse() ? llvm::dyn_cast<llvm::PHINode>(call.user_back()) : nullptr;
  const auto isInArm = [&](const llvm::Value* operand) {
    const auto* instruction = llvm::dyn_cast<llvm::Instruction>(operand);
    return instruction != nullptr && instruction->getParent() == arm;
  };
  if (branch == nullptr || phi == nullptr || phi->getParent() != arm->getSingleSuccessor() ||
      !llvm::is_contained(branch->successors(), phi->getParent()) ||
      llvm::any_of(call.args(), isInArm))
    return false;
  llvm::IRBuilder<> builder(branch);
  builder.SetCurrentDebugLocation(call.getDebugLoc());
  llvm::Value* test = branch->getCondition();
  llvm::SmallVector<llvm::Value*> operands{branch->getSuccessor(0) == arm ? test
                                                                          : builder.CreateNot(test),
                                           phi->getIncomingValueForBlock(before)};
  llvm::append_range(operands, call.args());
  llvm::Value* guarded = createTreeCall(builder, treeNameOf(call), call.getType(), operands);
  phi->setIncomingValueForBlock(before, guarded);
  phi->setIncomingValueForBlock(arm, guarded);
  call.eraseFromParent();
  return true;
}

} // namespace

void expandLibraryCalls(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    const auto found = call != nullptr ? libraryCallOf(*call) : std::nullopt;
    if (!found) continue;
    const CallExpander::Results results = CallExpander(*call).expand(found->kind, found->symbol);
    if (!results.empty()) replaceByResults(*call, results);
  }
}

bool guardComplexProducts(llvm::Function& function) {
  bool changed = false;
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function)))
    if (auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
        call != nullptr && treeNameOf(*call).starts_with("__mul") &&
        call->getArgOperand(0)->getType() == call->getType())
      changed |= guardPart(*call);
  return changed;
}

std::string treeNameOf(const llvm::CallInst& call) {
  return call.getFnAttr(treeNameAttribute).getValueAsString().str();
}

} // namespace loopswap::raising
