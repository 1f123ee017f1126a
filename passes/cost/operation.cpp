#include "passes/cost/operation.h"

#include <algorithm>

namespace loopswap::cost {
namespace {

using Kind = OperationKind;

constexpr std::array<OperationInfo, operationKindCount> operations{{
    {Kind::FloatAdd, "float_add", ExecutionUnit::Arithmetic, true},
    {Kind::FloatMultiply, "float_multiply", ExecutionUnit::Arithmetic, true},
    {Kind::Fma, "fma", ExecutionUnit::Arithmetic, true},
    {Kind::IntegerMultiply, "integer_multiply", ExecutionUnit::Arithmetic, true},
    {Kind::VectorMultiplyI64, "vector_multiply_i64", ExecutionUnit::Arithmetic, true},
    {Kind::Simple, "simple", ExecutionUnit::Simple, true},
    {Kind::DivideByConstant, "divide_by_constant", ExecutionUnit::Simple, true},
    {Kind::HorizontalReduction, "horizontal_reduction", ExecutionUnit::Simple, true},
    {Kind::Guard, "guard", ExecutionUnit::Simple, false},
    {Kind::MaskedStatement, "masked_statement", ExecutionUnit::Simple, false},
    {Kind::PredicatedStatement, "predicated_statement", ExecutionUnit::Simple, false},
    {Kind::Reversal, "reversal", ExecutionUnit::Simple, false},
    {Kind::TransposeStage, "transpose_stage", ExecutionUnit::Simple, false},
    {Kind::StridedLane, "strided_lane", ExecutionUnit::Simple, false},
    {Kind::GatheredLane, "gathered_lane", ExecutionUnit::Simple, false},
    {Kind::DivideF32x128, "divide_f32_128", ExecutionUnit::Serial, true},
    {Kind::DivideF32x256, "divide_f32_256", ExecutionUnit::Serial, true},
    {Kind::DivideF32x512, "divide_f32_512", ExecutionUnit::Serial, true},
    {Kind::DivideF64x128, "divide_f64_128", ExecutionUnit::Serial, true},
    {Kind::DivideF64x256, "divide_f64_256", ExecutionUnit::Serial, true},
    {Kind::DivideF64x512, "divide_f64_512", ExecutionUnit::Serial, true},
    {Kind::SqrtF32x128, "sqrt_f32_128", ExecutionUnit::Serial, true},
    {Kind::SqrtF32x256, "sqrt_f32_256", ExecutionUnit::Serial, true},
    {Kind::SqrtF32x512, "sqrt_f32_512", ExecutionUnit::Serial, true},
    {Kind::SqrtF64x128, "sqrt_f64_128", ExecutionUnit::Serial, true},
    {Kind::SqrtF64x256, "sqrt_f64_256", ExecutionUnit::Serial, true},
    {Kind::SqrtF64x512, "sqrt_f64_512", ExecutionUnit::Serial, true},
    {Kind::IntegerDivide, "integer_divide", ExecutionUnit::Serial, true},
    {Kind::ScalarCall, "scalar_call", ExecutionUnit::Serial, true},
    {Kind::VectorCall, "vector_call", ExecutionUnit::Serial, true},
    {Kind::ForwardingStall, "forwarding_stall", ExecutionUnit::Serial, false},
}};

static_assert(std::ranges::all_of(operations, [](const OperationInfo& info) {
  return &info == &operations[static_cast<std::size_t>(info.kind)];
}));

Kind byWidth(std::int64_t registerBytes, Kind bits128, Kind bits256, Kind bits512) {
  if (registerBytes <= 16) return bits128;
  return registerBytes <= 32 ? bits256 : bits512;
}

} // namespace

const std::array<OperationInfo, operationKindCount>& allOperations() { return operations; }

const OperationInfo& infoOf(OperationKind kind) {
  return operations[static_cast<std::size_t>(kind)];
}

OperationKind kindOfInstruction(Op op, Type type, std::int64_t registerBytes) {
  using enum OperationKind;
  switch (op) {
  case Op::FAdd:
  case Op::FSub: return FloatAdd;
  case Op::FMul: return FloatMultiply;
  case Op::Fma: return Fma;
  case Op::Mul:
    return type == Type::I64 && registerBytes > bytesOf(type) ? VectorMultiplyI64 : IntegerMultiply;
  case Op::FDiv:
    return type == Type::F32 ? byWidth(registerBytes, DivideF32x128, DivideF32x256, DivideF32x512)
                             : byWidth(registerBytes, DivideF64x128, DivideF64x256, DivideF64x512);
  case Op::Sqrt:
    return type == Type::F32 ? byWidth(registerBytes, SqrtF32x128, SqrtF32x256, SqrtF32x512)
                             : byWidth(registerBytes, SqrtF64x128, SqrtF64x256, SqrtF64x512);
  default: return isIntegerDivision(op) ? IntegerDivide : Simple;
  }
}

} // namespace loopswap::cost
