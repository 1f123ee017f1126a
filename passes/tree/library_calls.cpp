#include "passes/tree/library_calls.h"

#include <algorithm>
#include <array>
#include <span>

namespace loopswap {
namespace {

struct Known {
  std::string_view symbol;
  Signature signature;
  Type type;
  std::size_t operands;
};

constexpr std::array<Known, 8> knownFunctions{{
    {"__muldc3", Signature::ComplexResult, Type::F64, 4},
    {"__mulsc3", Signature::ComplexResult, Type::F32, 4},
    {"__divdc3", Signature::ComplexResult, Type::F64, 4},
    {"__divsc3", Signature::ComplexResult, Type::F32, 4},
    {"cabs", Signature::ComplexOperand, Type::F64, 2},
    {"cabsf", Signature::ComplexOperand, Type::F32, 2},
    {"sincos", Signature::ResultsInPointers, Type::F64, 1},
    {"sincosf", Signature::ResultsInPointers, Type::F32, 1},
}};

const Known* knownNamed(std::string_view symbol) {
  const auto* found = std::ranges::find(knownFunctions, symbol, &Known::symbol);
  return found != knownFunctions.end() ? found : nullptr;
}

} // namespace

LibraryFunction libraryFunctionOf(const ExprNode& call) {
  LibraryFunction function{.symbol = call.name};
  if (call.name.ends_with(".0") || call.name.ends_with(".1")) {
    function.part = call.name.back() == '1' ? 1 : 0;
    function.symbol.erase(call.name.rfind('.'));
  }
  if (const Known* known = knownNamed(function.symbol)) function.signature = known->signature;
  return function;
}

bool isWellFormedCall(const ExprNode& call) {
  std::span<const Expr> arguments = call.operands;
  if (arguments.empty() || call.name.empty() || call.bits > 1) return false;
  if (isGuardedCall(call)) {
    if (arguments.size() <= guardOperandCount || arguments[1]->type != call.type) return false;
    arguments = arguments.subspan(guardOperandCount);
  }
  const LibraryFunction function = libraryFunctionOf(call);
  const Known* known = knownNamed(function.symbol);
  if (known == nullptr) return !function.part;
  const auto hasItsType = [&](const Expr& argument) { return argument->type == known->type; };
  return function.part.has_value() == (known->signature != Signature::ComplexOperand) &&
         call.type == known->type && arguments.size() == known->operands &&
         std::ranges::all_of(arguments, hasItsType);
}

} // namespace loopswap
