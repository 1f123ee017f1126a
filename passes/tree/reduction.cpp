#include "passes/tree/reduction.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

namespace loopswap {
namespace {

constexpr std::uint64_t comparesGreater = 2;
constexpr std::uint64_t comparesLess = 4;

constexpr std::array<std::pair<Op, ReductionKind>, 11> commutativeOps{{
    {Op::Add, ReductionKind::Add},
    {Op::Mul, ReductionKind::Mul},
    {Op::And, ReductionKind::And},
    {Op::Or, ReductionKind::Or},
    {Op::Xor, ReductionKind::Xor},
    {Op::SMin, ReductionKind::SMin},
    {Op::SMax, ReductionKind::SMax},
    {Op::UMin, ReductionKind::UMin},
    {Op::UMax, ReductionKind::UMax},
    {Op::FAdd, ReductionKind::FAdd},
    {Op::FMul, ReductionKind::FMul},
}};

bool isLoadOf(const Expr& expr, const Access& cell) {
  return expr->op == Op::Load && sameAccess(expr->access, cell);
}

bool reads(const Expr& root, const Access& cell) {
  bool found = false;
  forEachExpr(root, [&](const Expr& expr) { found |= isLoadOf(expr, cell); });
  return found;
}

/// `a < b ? a : b` and its mirror images.
std::optional<ReductionKind> extremumOf(const ExprNode& select, const Access& cell) {
  const ExprNode& test = *select.operands[0];
  if (test.op != Op::FCmp || !test.relaxed) return std::nullopt;
  const Expr& a = select.operands[1];
  const Expr& b = select.operands[2];
  const bool straight = sameExpr(test.operands[0], a) && sameExpr(test.operands[1], b);
  const bool crossed = sameExpr(test.operands[0], b) && sameExpr(test.operands[1], a);
  const std::uint64_t direction = test.bits & (comparesLess | comparesGreater);
  const bool accumulates =
      (isLoadOf(a, cell) && !reads(b, cell)) || (isLoadOf(b, cell) && !reads(a, cell));
  if (!accumulates || straight == crossed || std::popcount(direction) != 1) return std::nullopt;
  return (direction == comparesLess) == straight ? ReductionKind::FMin : ReductionKind::FMax;
}

std::optional<ReductionKind> kindThrough(const ExprNode& node, std::size_t operand) {
  if (isFloat(node.type) && !node.relaxed) return std::nullopt;
  for (const auto& [op, kind] : commutativeOps)
    if (op == node.op) return kind;
  if (node.op == Op::Sub && operand == 0) return ReductionKind::Add;
  if ((node.op == Op::FSub && operand == 0) || (node.op == Op::Fma && operand == 2))
    return ReductionKind::FAdd;
  if (node.op == Op::Intrinsic && node.name == "minnum") return ReductionKind::FMin;
  if (node.op == Op::Intrinsic && node.name == "maxnum") return ReductionKind::FMax;
  return std::nullopt;
}

/// Follows the one operand that reads the cell down a chain of one kind of operation.
std::optional<ReductionKind> kindOfChain(const Expr& value, const Access& cell) {
  if (value->op == Op::Select) return extremumOf(*value, cell);
  const auto readsCell = [&](const Expr& operand) { return reads(operand, cell); };
  if (std::ranges::count_if(value->operands, readsCell) != 1) return std::nullopt;
  const auto carrier = std::ranges::find_if(value->operands, readsCell);
  const std::optional<ReductionKind> kind =
      kindThrough(*value, static_cast<std::size_t>(carrier - value->operands.begin()));
  if (!kind || isLoadOf(*carrier, cell)) return kind;
  return kindOfChain(*carrier, cell) == kind ? kind : std::nullopt;
}

Expr floatConstant(Type type, double value) {
  return makeConstant(type, type == Type::F64
                                ? std::bit_cast<std::uint64_t>(value)
                                : std::bit_cast<std::uint32_t>(static_cast<float>(value)));
}

} // namespace

std::optional<ReductionKind> matchReduction(const Statement& statement) {
  if (statement.target.indirect || reads(statement.predicate, statement.target))
    return std::nullopt;
  return kindOfChain(statement.value, statement.target);
}

Expr identityOf(ReductionKind kind, Type type) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const std::uint64_t signBit = std::uint64_t{1} << (bitsOf(type) - 1);
  switch (kind) {
  case ReductionKind::Mul: return makeConstant(type, 1);
  case ReductionKind::And:
  case ReductionKind::UMin: return makeConstant(type, ~std::uint64_t{0});
  case ReductionKind::SMin: return makeConstant(type, signBit - 1);
  case ReductionKind::SMax: return makeConstant(type, signBit);
  case ReductionKind::FAdd: return floatConstant(type, -0.0);
  case ReductionKind::FMul: return floatConstant(type, 1);
  case ReductionKind::FMin: return floatConstant(type, infinity);
  case ReductionKind::FMax: return floatConstant(type, -infinity);
  default: return makeConstant(type, 0);
  }
}

Expr accumulate(ReductionKind kind, const Expr& accumulator, const Expr& contribution) {
  const Type type = accumulator->type;
  for (const auto& [op, itsKind] : commutativeOps)
    if (itsKind == kind)
      return makeExpr({.op = op,
                       .type = type,
                       .operands = {accumulator, contribution},
                       .relaxed = isFloat(type)});
  const Expr better =
      makeExpr({.op = Op::FCmp,
                .type = Type::I1,
                .operands = {contribution, accumulator},
                .bits = kind == ReductionKind::FMin ? comparesLess : comparesGreater,
                .relaxed = true});
  return makeOperation(Op::Select, type, {better, contribution, accumulator});
}

Expr contributionOf(const Statement& statement, ReductionKind kind) {
  return rewriteExpr(statement.value, [&](const Expr& expr) {
    return isLoadOf(expr, statement.target) ? identityOf(kind, expr->type) : expr;
  });
}

} // namespace loopswap
