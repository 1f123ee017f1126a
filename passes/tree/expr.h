// Side-effect-free expression DAGs. Integer arithmetic wraps; a pointer is an I64.
#pragma once

#include "passes/tree/affine.h"

#include <memory>

namespace loopswap {

enum class Type : std::uint8_t { I1, I8, I16, I32, I64, F32, F64 };

/// An I1 takes a byte in memory.
std::int64_t bytesOf(Type type);
unsigned bitsOf(Type type);
inline bool isFloat(Type type) { return type == Type::F32 || type == Type::F64; }

/// Unless noted, as the LLVM instruction or intrinsic of the same name, without flags.
enum class Op : std::uint8_t {
  Constant, ///< `bits`, zero-extended.
  Input,    ///< The low bits of frame word number `bits`.
  Index,    ///< `index`, wrapped to the type.
  Load,     ///< From `access`.
  // clang-format off
  Add, Sub, Mul, SDiv, UDiv, SRem, URem, And, Or, Xor, Shl, LShr, AShr, SMin, SMax, UMin, UMax,
  Eq, Ne, SLt, SLe, ULt, ULe,
  FAdd, FSub, FMul, FDiv, FRem, FNeg, Fma, Sqrt,
  ZExt, SExt, Trunc, FPExt, FPTrunc, SIToFP, UIToFP, FPToSI, FPToUI, Bitcast,
  // clang-format on
  FCmp,   ///< `bits` says when it holds: 1 equal, 2 greater, 4 less, 8 unordered.
  Select, ///< Both choices are evaluated.
  /// `llvm.<name>`: exact, cannot trap, and takes operands of its own type (fabs, floor, ctpop).
  /// A trailing "is poison" flag (abs, ctlz, cttz) is left out and means false.
  Intrinsic,
  /// The libm function `name`, such as "powf". If `bits` is 1 it may set errno, and so must be
  /// evaluated exactly where the original evaluates it.
  Call,
};

inline bool isIntegerDivision(Op op) {
  return op == Op::SDiv || op == Op::UDiv || op == Op::SRem || op == Op::URem;
}

struct ExprNode;
using Expr = std::shared_ptr<const ExprNode>;

/// The bytes at the array's base + sum of subscript * stride + indirect.
struct Access {
  std::string array;
  Type type = Type::I8;
  std::vector<Affine> subscripts;
  /// An I64 count of bytes that is not affine; null for most accesses.
  Expr indirect;
};

struct ExprNode {
  Op op = Op::Constant;
  Type type = Type::I64;
  std::vector<Expr> operands;
  std::uint64_t bits = 0;
  Affine index;
  Access access;
  std::string name;
  /// The user's own flags allow reassociation, reciprocals and approximate functions here.
  bool relaxed = false;
};

Expr makeExpr(ExprNode node);
Expr makeConstant(Type type, std::uint64_t bits);
Expr makeInput(Type type, std::uint32_t word);
Expr makeIndex(Type type, Affine index);
Expr makeLoad(Access access);
Expr makeOperation(Op op, Type type, std::vector<Expr> operands);

inline bool isSquareRootCall(const ExprNode& expr) {
  return expr.op == Op::Call && (expr.name == "sqrt" || expr.name == "sqrtf");
}

inline bool setsErrno(const ExprNode& expr) { return expr.op == Op::Call && expr.bits != 0; }
/// Whether any call in the expression does. Null is allowed.
bool anySetsErrno(const Expr& root);

/// Structural equality.
bool sameExpr(const Expr& a, const Expr& b);
bool sameAccess(const Access& a, const Access& b);

/// Visits each distinct node once, operands and indirect offsets first. Null is allowed.
void forEachExpr(const Expr& root, const std::function<void(const Expr&)>& visit);
void forEachExpr(std::initializer_list<const Expr*> roots,
                 const std::function<void(const Expr&)>& visit);

/// Rebuilds bottom-up, keeping shared nodes shared. `rewrite` sees each node with its operands
/// already rewritten, and returns it or its replacement.
Expr rewriteExpr(const Expr& root, const std::function<Expr(const Expr&)>& rewrite);

} // namespace loopswap
