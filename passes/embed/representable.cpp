#include "passes/embed/representable.h"

#include "passes/embed/compound_calls.h"
#include "passes/embed/source_names.h"
#include "passes/embed/symbol_names.h"
#include "passes/embed/temporaries.h"

#include <llvm/ADT/StringSet.h>
#include <llvm/IR/IntrinsicInst.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

/// Libraries differ in how they round these.
bool isInexactName(StringRef name) {
  static const StringSet<> names = {"acos", "acosh", "asin",  "asinh", "atan",  "atan2", "atanh",
                                    "cbrt", "cos",   "cosh",  "erf",   "erfc",  "exp",   "exp10",
                                    "exp2", "expm1", "hypot", "log",   "log10", "log1p", "log2",
                                    "pow",  "sin",   "sinh",  "tan",   "tanh",  "tgamma"};
  return names.contains(name);
}

bool isMathName(StringRef name) {
  static const StringSet<> exact = {"ceil", "copysign", "fabs", "fdim", "floor",     "fma",
                                    "fmax", "fmin",     "fmod", "logb", "nearbyint", "remainder",
                                    "rint", "round",    "sqrt", "trunc"};
  return exact.contains(name) || isInexactName(name);
}

bool isRepresentableIntrinsic(const IntrinsicInst& call) {
  // clang-format off
  static const StringSet<> names = {
      "abs", "smin", "smax", "umin", "umax", "ctpop", "ctlz", "cttz", "bswap", "bitreverse",
      "fshl", "fshr", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat",
      "roundeven", "minnum", "maxnum", "minimum", "maximum", "fmuladd", "is.fpclass",
      "memset", "memcpy", "lifetime.start", "lifetime.end", "threadlocal.address"};
  // clang-format on
  StringRef name = Intrinsic::getBaseName(call.getIntrinsicID());
  name.consume_front("llvm.");
  if (name == "powi") return isa<ConstantInt>(call.getArgOperand(1));
  return names.contains(name) || isMathName(name);
}

std::string whyCallIsOpaque(const CallBase& call) {
  if (isHint(call)) return {};
  if (call.isInlineAsm()) return "holds inline assembly";
  const Function* callee = call.getCalledFunction();
  if (callee == nullptr) return "calls a function through a pointer";
  const StringRef symbol = callee->getName();
  if (symbol.starts_with("llvm.coro.")) return "suspends a coroutine";
  if (call.isStrictFP()) return "uses strict floating-point semantics";
  const auto* intrinsic = dyn_cast<IntrinsicInst>(&call);
  if (isCompoundCall(call) || (isa<CallInst>(call) && managesTemporary(call))) return {};
  if (intrinsic != nullptr ? isRepresentableIntrinsic(*intrinsic) : isMathCall(call)) return {};
  if (is_contained({Intrinsic::stacksave, Intrinsic::stackrestore}, call.getIntrinsicID()))
    return "allocates on the stack";
  if (intrinsic != nullptr)
    return "calls " + Intrinsic::getBaseName(call.getIntrinsicID()).split('.').second.str();
  if (const std::string_view library = runtimeLibraryOf(symbol); !library.empty())
    return "calls " + std::string(library);
  return "calls " + functionNameOf(*callee, languageOf(*call.getModule()));
}

/// Its address may have been taken before the loop. Math calls are not ordered with such an access.
bool accessesErrno(const Instruction& instruction) {
  const auto* source = dyn_cast_or_null<CallBase>(getLoadStorePointerOperand(&instruction));
  return source != nullptr && source->getCalledOperand()->getName() == "__errno_location";
}

std::string whyTypeIsNotRepresentable(const Type& type) {
  if (type.isVoidTy() || type.isLabelTy() || isRepresentable(type)) return {};
  if (type.isVectorTy()) return "computes with vector types";
  if (type.isAggregateType()) return "computes with whole structs";
  if (type.isPointerTy()) return "computes with pointers into another address space";
  return "computes with values of type " + std::to_string(type.getScalarSizeInBits()) +
         (type.isIntegerTy() ? "-bit integer" : "-bit real");
}

/// Flang saves the stack pointer around some calls, for temporaries that are gone by now.
bool savesStackInVain(const Value& value) {
  const auto* save = dyn_cast<IntrinsicInst>(&value);
  if (save == nullptr || save->getIntrinsicID() != Intrinsic::stacksave || !save->hasOneUse())
    return false;
  const auto* restore = dyn_cast<IntrinsicInst>(save->user_back());
  return restore != nullptr && restore->getIntrinsicID() == Intrinsic::stackrestore &&
         restore->getParent() == save->getParent() &&
         std::none_of(save->getIterator(), restore->getIterator(), IsaPred<AllocaInst>);
}

} // namespace

bool isRepresentable(const Type& type) {
  if (type.isIntegerTy()) return is_contained({1U, 8U, 16U, 32U, 64U}, type.getIntegerBitWidth());
  if (type.isPointerTy()) return type.getPointerAddressSpace() == 0;
  return type.isFloatTy() || type.isDoubleTy();
}

bool isHint(const Instruction& instruction) {
  const auto* call = dyn_cast<IntrinsicInst>(&instruction);
  if (call == nullptr) return false;
  if (call->getIntrinsicID() == Intrinsic::stackrestore)
    return savesStackInVain(*call->getArgOperand(0));
  return savesStackInVain(*call) ||
         is_contained({Intrinsic::assume, Intrinsic::experimental_noalias_scope_decl,
                       Intrinsic::prefetch, Intrinsic::donothing, Intrinsic::fake_use},
                      call->getIntrinsicID());
}

bool isMathCall(const CallBase& call) {
  const Function* callee = call.getCalledFunction();
  if (callee == nullptr || !callee->isDeclaration() || !isa<CallInst>(call) || call.arg_empty())
    return false;
  const Type* type = call.getType();
  StringRef name = callee->getName();
  if (!type->isDoubleTy() && !(type->isFloatTy() && name.consume_back("f"))) return false;
  return isMathName(name) && !call.isNoBuiltin() &&
         all_of(call.args(), [&](const Value* argument) { return argument->getType() == type; });
}

bool maySetErrno(const Instruction& instruction) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  return call != nullptr && !isa<IntrinsicInst>(call) && !call->doesNotAccessMemory() &&
         !managesTemporary(*call);
}

std::string inexactFunctionOf(const CallBase& call) {
  if (call.arg_empty()) return "";
  const StringRef suffix = call.getArgOperand(0)->getType()->isFloatTy() ? "f" : "";
  if (call.getIntrinsicID() == Intrinsic::sincos) return ("sincos" + suffix).str();
  StringRef stem;
  if (isa<IntrinsicInst>(call))
    stem = Intrinsic::getBaseName(call.getIntrinsicID()).split('.').second;
  else if (isMathCall(call))
    stem = call.getCalledFunction()->getName().drop_back(suffix.size());
  return isInexactName(stem) ? (stem + suffix).str() : "";
}

std::string whyOpaque(const Instruction& instruction) {
  if (instruction.isVolatile()) return "makes a volatile access";
  if (instruction.isAtomic()) return "makes an atomic access";
  if (accessesErrno(instruction)) return "reads or writes errno";
  if (const auto* call = dyn_cast<CallBase>(&instruction)) return whyCallIsOpaque(*call);
  if (instruction.isEHPad()) return "catches exceptions";
  if (isa<IndirectBrInst>(instruction)) return "holds a computed goto";
  if (isa<VAArgInst>(instruction)) return "reads variable arguments";
  if (const auto* local = dyn_cast<AllocaInst>(&instruction); local && !local->isStaticAlloca())
    return "allocates on the stack";
  return {};
}

std::string whyNotRepresentable(const Instruction& instruction) {
  if (isHint(instruction)) return {};
  std::string reason = whyOpaque(instruction);
  if (reason.empty() && isPartOfCompoundCall(instruction)) return {};
  if (reason.empty()) reason = whyTypeIsNotRepresentable(*instruction.getType());
  for (const Value* operand : instruction.operands())
    if (reason.empty()) reason = whyTypeIsNotRepresentable(*operand->getType());
  return reason;
}

} // namespace loopswap::embed
