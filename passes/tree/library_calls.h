// The forms of an `Op::Call` beyond a function of reals that gives one real.
//
// A function with two results is called once for each *part*, as `sincos.0` and `sincos.1`. Such
// calls have no effects, so lowering merges them. A complex operand is two operands.
//
// A *guarded* call has two more operands in front, a condition and a value. It gives that value
// unless the condition holds, and only then calls the function. The condition is taken to be rare:
// it picks out the operands for which inline arithmetic would not give the library's result.
//
//     ldexp.errno<f64>(overflows, product, x, k)
#pragma once

#include "passes/tree/expr.h"

#include <optional>

namespace loopswap {

/// The operands of a guarded call that are not passed to the function.
inline constexpr std::size_t guardOperandCount = 2;

inline bool isGuardedCall(const ExprNode& node) {
  return node.op == Op::Call && node.operands.front()->type == Type::I1;
}

enum class Signature : std::uint8_t {
  Plain,            ///< Takes its operands and returns its result as they are.
  ComplexResult,    ///< As `__muldc3`: takes four reals, and returns a complex number.
  ComplexOperand,   ///< As `cabs`.
  ResultsInPointers ///< As `sincos`: takes a real, and a pointer for each of two results.
};

struct LibraryFunction {
  std::string symbol;
  Signature signature = Signature::Plain;
  /// Which of two results the call gives.
  std::optional<unsigned> part;
};

LibraryFunction libraryFunctionOf(const ExprNode& call);

/// Whether the call's operands are those that its form needs.
bool isWellFormedCall(const ExprNode& call);

} // namespace loopswap
