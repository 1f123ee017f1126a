// The kinds of work that features count and that a profile prices.
#pragma once

#include "passes/tree/expr.h"

#include <array>
#include <string_view>

namespace loopswap::cost {

/// Unless noted, one count is one instruction on one register.
enum class OperationKind : std::uint8_t {
  FloatAdd,
  FloatMultiply,
  Fma,
  IntegerMultiply,
  VectorMultiplyI64,
  /// Any other expression: logic, integer addition, a comparison, a selection or a conversion.
  Simple,
  DivideByConstant,
  /// Reduces a vector to a scalar. Counted once for each halving, and waited for once.
  HorizontalReduction,
  Guard,
  MaskedStatement,     ///< A statement that runs in only some of its lanes.
  PredicatedStatement, ///< A statement with one predicate for all its lanes.
  Reversal,            ///< Reverses the lanes of a register.
  TransposeStage,      ///< Transposing n lanes takes log2(n) stages for each register.
  StridedLane,         ///< Moves one lane to or from an address that is known.
  GatheredLane,        ///< Moves one lane to or from an address that comes from data.
  // clang-format off
  // By the register's width in bits, where 128 includes scalars.
  DivideF32x128, DivideF32x256, DivideF32x512,
  DivideF64x128, DivideF64x256, DivideF64x512,
  SqrtF32x128, SqrtF32x256, SqrtF32x512,
  SqrtF64x128, SqrtF64x256, SqrtF64x512,
  // clang-format on
  IntegerDivide, ///< Counted for each lane.
  ScalarCall,    ///< Counted for each lane.
  VectorCall,
  /// A vector load that overlaps part of a recent store, and must wait until that is written.
  ForwardingStall,
};

inline constexpr std::size_t operationKindCount =
    static_cast<std::size_t>(OperationKind::ForwardingStall) + 1;

/// Where an operation runs, which also gives the unit of its cost.
enum class ExecutionUnit : std::uint8_t {
  Arithmetic, ///< The ports that can multiply. A cost is in instructions.
  Simple,     ///< Any computing port. A cost is in instructions.
  Serial,     ///< Work that does not overlap with more of its kind. A cost is in cycles.
};

struct OperationInfo {
  OperationKind kind;
  /// As profiles and printed features spell it.
  std::string_view name;
  ExecutionUnit unit;
  /// Whether it can be a step of a dependence chain.
  bool hasLatency;
};

/// In the order of the enumeration.
const std::array<OperationInfo, operationKindCount>& allOperations();
const OperationInfo& infoOf(OperationKind kind);

template <typename Value> struct PerOperation {
  std::array<Value, operationKindCount> values{};

  Value& operator[](OperationKind kind) { return values[static_cast<std::size_t>(kind)]; }
  const Value& operator[](OperationKind kind) const {
    return values[static_cast<std::size_t>(kind)];
  }
};

/// The kind of the instruction that computes `op` on a scalar or a vector of `registerBytes`.
OperationKind kindOfInstruction(Op op, Type type, std::int64_t registerBytes);

} // namespace loopswap::cost
