#pragma once

#include "passes/tree/expr.h"

#include <span>

namespace loopswap {

/// The low `bitsOf(type)` bits, and the same as a signed integer.
std::uint64_t zeroExtended(std::uint64_t bits, Type type);
std::int64_t signExtended(std::uint64_t bits, Type type);

/// The result of a node that has operands, from their values; all are zero-extended bits. Where
/// LLVM gives poison this gives some value, and where it would trap this throws a Bug error.
std::uint64_t evaluateOperation(const ExprNode& node, std::span<const std::uint64_t> operands);

} // namespace loopswap
