#pragma once

#include "passes/tree/tree.h"

namespace loopswap {

// clang-format off
enum class ReductionKind : std::uint8_t {
  Add, Mul, And, Or, Xor, SMin, SMax, UMin, UMax, FAdd, FMul, FMin, FMax,
};
// clang-format on

/// Recognizes `x = x op e`, where nothing else in the statement reads `x` and `op` gives the same
/// result in any order: an integer operation, or a relaxed floating-point one.
std::optional<ReductionKind> matchReduction(const Statement& statement);

/// The value that leaves an accumulator as it is.
Expr identityOf(ReductionKind kind, Type type);

/// `accumulator op contribution`, in a form that `matchReduction` recognizes.
Expr accumulate(ReductionKind kind, const Expr& accumulator, const Expr& contribution);

/// What a reduction statement adds to its target.
Expr contributionOf(const Statement& statement, ReductionKind kind);

} // namespace loopswap
