#include "passes/embed/folding.h"

#include "passes/embed/fences.h"
#include "passes/embed/pin_arithmetic.h"
#include "passes/embed/representable.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

/// Calls that are nested deeper are not followed.
constexpr unsigned deepestCall = 4;

/// Anything else counts as a number that makes trouble.
template <class Predicate> auto forReals(Predicate predicate) {
  return [predicate](const Constant* constant) {
    const auto* real = dyn_cast<ConstantFP>(constant);
    return real == nullptr || predicate(real->getValueAPF());
  };
}

bool productMayBeInexact(const Constants& first, const Constants& second) {
  // Factors such as -1, 0 and 2 leave any other exact.
  const auto mayRound = forReals([](const APFloat& factor) {
    return !factor.isZero() && factor.getExactLog2Abs() == INT_MIN;
  });
  return first.mayInclude(mayRound) && second.mayInclude(mayRound) &&
         first.mayInclude(forReals([&](const APFloat& factor) {
           return second.mayInclude(forReals([&](APFloat product) {
             return product.multiply(factor, APFloat::rmNearestTiesToEven) != APFloat::opOK;
           }));
         }));
}

/// With three constants LLVM fuses on any target, and with two it never does.
bool foldingChangesMulAdd(CallBase& call, ConstantValues& values, bool fuses) {
  // Only an operation that folds altogether is moved into the arms of a choice.
  const auto operand = [&](unsigned index) {
    Value& value = *call.getArgOperand(index);
    return fuses ? values.of(value) : values.ofArms(value);
  };
  const std::optional<Constants> first = operand(0);
  const std::optional<Constants> second = first ? operand(1) : std::nullopt;
  return first && second && productMayBeInexact(*first, *second) && (fuses || operand(2));
}

Value& behindFence(Value& operand) {
  return isFence(operand) ? *cast<CallInst>(operand).getArgOperand(0) : operand;
}

/// These become a product, a quotient, a square root, exp2 or exp10.
bool powerMayBeRewritten(CallBase& call, ConstantValues& values) {
  Value& base = behindFence(*call.getArgOperand(0));
  const bool rootIsSafe =
      call.doesNotAccessMemory() || isKnownNeverInfinity(&base, call.getDataLayout());
  const std::optional<Constants> bases = values.of(base);
  const std::optional<Constants> exponents = values.of(*call.getArgOperand(1));
  return (bases && bases->mayInclude(forReals([](const APFloat& value) {
           return value.getExactLog2() != INT_MIN || value.isExactlyValue(10);
         }))) ||
         (exponents && exponents->mayInclude(forReals([&](const APFloat& value) {
           return value.isExactlyValue(2) || value.isExactlyValue(-1) ||
                  (rootIsSafe && value.isExactlyValue(0.5));
         })));
}

/// LLVM moves a pure function into the arms of a choice, and works out the constant ones. It does
/// so in double precision, which can round otherwise than the library's function of floats.
bool floatArmMayBeFolded(CallBase& call) {
  return call.getArgOperand(0)->getType()->isFloatTy() && call.doesNotAccessMemory() &&
         any_of(call.args(), [](Value* operand) {
           const auto* choice = dyn_cast<Instruction>(&behindFence(*operand));
           return isa_and_present<SelectInst, PHINode>(choice) &&
                  any_of(choice->operands(), [](const Value* arm) {
                    return isa<ConstantFP>(arm) && !cast<ConstantFP>(arm)->isZero();
                  });
         });
}

bool calleeMayFold(const CallBase& call, ConstantValues& outer, unsigned depth) {
  Function* callee = call.getCalledFunction();
  if (depth == 0 || callee == nullptr || callee->isDeclaration()) return false;
  ConstantValues inner;
  bool learnsConstants = false;
  for (const auto [parameter, argument] : zip(callee->args(), call.args()))
    if (const auto known =
            argument->getType()->isPointerTy() ? std::nullopt : outer.of(*argument)) {
      inner.assume(parameter, *known);
      learnsConstants = true;
    }
  if (!learnsConstants) return false;
  const bool fuses = targetFuses(*callee);
  return any_of(instructions(*callee), [&](Instruction& instruction) {
    auto* each = dyn_cast<CallBase>(&instruction);
    return each != nullptr && (roundsByOperands(*each) ? foldingMayChangeBits(*each, inner, fuses)
                                                       : calleeMayFold(*each, inner, depth - 1));
  });
}

} // namespace

bool roundsByOperands(const Value& operation) {
  const auto* call = dyn_cast<CallInst>(&operation);
  if (call == nullptr || !isa<FPMathOperator>(call)) return false;
  if (is_contained({Intrinsic::fmuladd, Intrinsic::powi}, call->getIntrinsicID()))
    return !call->hasAllowReassoc();
  return !inexactFunctionOf(*call).empty() && !call->hasApproxFunc();
}

bool foldingMayChangeBits(CallBase& operation, ConstantValues& values, bool fuses) {
  if (operation.getIntrinsicID() == Intrinsic::fmuladd)
    return foldingChangesMulAdd(operation, values, fuses);
  const bool allConstant =
      all_of(operation.args(), [&](Value* operand) { return values.of(*operand).has_value(); });
  if (operation.getIntrinsicID() == Intrinsic::powi) {
    // A square is rounded once either way.
    const auto* exponent = dyn_cast<ConstantInt>(operation.getArgOperand(1));
    return allConstant && !(exponent != nullptr && exponent->equalsInt(2));
  }
  return allConstant || floatArmMayBeFolded(operation) ||
         (inexactFunctionOf(operation).starts_with("pow") &&
          powerMayBeRewritten(operation, values));
}

bool inliningMayChangeBits(const CallBase& call) {
  ConstantValues values;
  return calleeMayFold(call, values, deepestCall);
}

} // namespace loopswap::embed
