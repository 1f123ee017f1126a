#include "passes/lower/operation_emitter.h"

#include "passes/lower/library_call.h"
#include "passes/lower/vector_math_call.h"
#include "passes/tree/error.h"
#include "passes/tree/vector_calls.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Module.h>

#include <fmt/format.h>

namespace loopswap {
namespace {

using llvm::Instruction;

template <typename Result> using OpTable = std::map<Op, Result>;

const OpTable<Instruction::BinaryOps>& binaryOps() {
  static const OpTable<Instruction::BinaryOps> table{
      {Op::Add, Instruction::Add},   {Op::Sub, Instruction::Sub},   {Op::Mul, Instruction::Mul},
      {Op::SDiv, Instruction::SDiv}, {Op::UDiv, Instruction::UDiv}, {Op::SRem, Instruction::SRem},
      {Op::URem, Instruction::URem}, {Op::And, Instruction::And},   {Op::Or, Instruction::Or},
      {Op::Xor, Instruction::Xor},   {Op::Shl, Instruction::Shl},   {Op::LShr, Instruction::LShr},
      {Op::AShr, Instruction::AShr}, {Op::FAdd, Instruction::FAdd}, {Op::FSub, Instruction::FSub},
      {Op::FMul, Instruction::FMul}, {Op::FDiv, Instruction::FDiv}, {Op::FRem, Instruction::FRem}};
  return table;
}

const OpTable<Instruction::CastOps>& castOps() {
  static const OpTable<Instruction::CastOps> table{
      {Op::ZExt, Instruction::ZExt},       {Op::SExt, Instruction::SExt},
      {Op::Trunc, Instruction::Trunc},     {Op::FPExt, Instruction::FPExt},
      {Op::FPTrunc, Instruction::FPTrunc}, {Op::SIToFP, Instruction::SIToFP},
      {Op::UIToFP, Instruction::UIToFP},   {Op::FPToSI, Instruction::FPToSI},
      {Op::FPToUI, Instruction::FPToUI},   {Op::Bitcast, Instruction::BitCast}};
  return table;
}

const OpTable<llvm::CmpInst::Predicate>& comparisons() {
  static const OpTable<llvm::CmpInst::Predicate> table{
      {Op::Eq, llvm::CmpInst::ICMP_EQ},   {Op::Ne, llvm::CmpInst::ICMP_NE},
      {Op::SLt, llvm::CmpInst::ICMP_SLT}, {Op::SLe, llvm::CmpInst::ICMP_SLE},
      {Op::ULt, llvm::CmpInst::ICMP_ULT}, {Op::ULe, llvm::CmpInst::ICMP_ULE}};
  return table;
}

llvm::Intrinsic::ID intrinsicOf(const ExprNode& node) {
  switch (node.op) {
  case Op::SMin: return llvm::Intrinsic::smin;
  case Op::SMax: return llvm::Intrinsic::smax;
  case Op::UMin: return llvm::Intrinsic::umin;
  case Op::UMax: return llvm::Intrinsic::umax;
  case Op::Fma: return llvm::Intrinsic::fma;
  case Op::Sqrt: return llvm::Intrinsic::sqrt;
  default: break;
  }
  const llvm::Intrinsic::ID id = llvm::Intrinsic::lookupIntrinsicID("llvm." + node.name);
  if (id == llvm::Intrinsic::not_intrinsic)
    throw Error(Error::Kind::Unsupported, "there is no intrinsic llvm." + node.name);
  return id;
}

/// Never "no NaNs" or "no infinities": those would make valid inputs undefined.
llvm::FastMathFlags flagsOf(const ExprNode& node) {
  llvm::FastMathFlags flags;
  flags.setAllowReassoc(node.relaxed);
  flags.setAllowReciprocal(node.relaxed);
  flags.setAllowContract(node.relaxed);
  flags.setNoSignedZeros(node.relaxed);
  return flags;
}

bool isVector(const llvm::Value* value) { return value->getType()->isVectorTy(); }

} // namespace

llvm::Value* OperationEmitter::emitOperation(const ExprNode& node, std::vector<Value*> operands) {
  const llvm::IRBuilderBase::FastMathFlagGuard restoreFlags(builder_);
  builder_.setFastMathFlags(flagsOf(node));
  const bool perLane = std::ranges::any_of(operands, isVector);
  if (perLane)
    for (Value*& operand : operands) operand = function_.spread(operand);
  llvm::Type* type =
      perLane ? llvm::FixedVectorType::get(function_.typeOf(node.type), function_.lanes.width)
              : function_.typeOf(node.type);
  if (isIntegerDivision(node.op) && perLane && function_.lanes.mask != nullptr)
    operands[1] =
        builder_.CreateSelect(function_.lanes.mask, operands[1], llvm::ConstantInt::get(type, 1));
  if (const auto op = binaryOps().find(node.op); op != binaryOps().end())
    return builder_.CreateBinOp(op->second, operands[0], operands[1]);
  if (const auto op = castOps().find(node.op); op != castOps().end()) {
    Value* cast = builder_.CreateCast(op->second, operands[0], type);
    // For AArch64, LLVM 22 takes a choice between a real and a constant zero for a minimum or
    // maximum, which can give the other zero. So a counter must not become such a constant.
    const bool hides = (node.op == Op::SIToFP || node.op == Op::UIToFP) &&
                       function_.layout().module.getTargetTriple().isAArch64();
    return hides ? builder_.CreateArithmeticFence(cast, type) : cast;
  }
  if (const auto op = comparisons().find(node.op); op != comparisons().end())
    return builder_.CreateICmp(op->second, operands[0], operands[1]);
  switch (node.op) {
  case Op::FNeg: return builder_.CreateFNeg(operands[0]);
  case Op::Select: return builder_.CreateSelect(operands[0], operands[1], operands[2]);
  case Op::Call: return emitCall(node, operands);
  case Op::FCmp:
    return builder_.CreateFCmp(static_cast<llvm::CmpInst::Predicate>(node.bits), operands[0],
                               operands[1]);
  default: break;
  }
  const llvm::Intrinsic::ID id = intrinsicOf(node);
  if (id == llvm::Intrinsic::abs || id == llvm::Intrinsic::ctlz || id == llvm::Intrinsic::cttz)
    operands.push_back(builder_.getFalse());
  return builder_.CreateIntrinsic(type, id, operands);
}

llvm::Value* OperationEmitter::emitCall(const ExprNode& node, const std::vector<Value*>& operands) {
  if (isSquareRootCall(node))
    return node.bits != 0 && !node.relaxed
               ? emitSquareRootSettingErrno(operands[0])
               : builder_.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, operands[0]);
  if (!isVector(operands[0])) return emitLibraryCall(function_, node, operands);
  switch (vectorCallOf(node, function_.lanes.width, function_.layout().target)) {
  case VectorCall::Libmvec: return emitLibmvecCalls(node, operands);
  case VectorCall::Exact:
    return describeMathCall(emitVectorMathCall(function_, node, operands), node);
  case VectorCall::LaneByLane: break;
  }
  return emitLibraryCall(function_, node, operands);
}

llvm::Value* OperationEmitter::emitLibmvecCalls(const ExprNode& node,
                                                const std::vector<Value*>& operands) {
  const Target& target = function_.layout().target;
  const auto size = std::ranges::find_if(target.vectorBytes, [&](std::int64_t bytes) {
    return bytes <= function_.lanes.width * bytesOf(node.type);
  });
  const auto width = static_cast<unsigned>(*size / bytesOf(node.type));
  const std::string name = fmt::format(
      "_ZGV{}N{}{}_{}",
      target.vectorMathLetters[static_cast<std::size_t>(size - target.vectorBytes.begin())], width,
      std::string(operands.size(), 'v'), node.name);
  std::vector<Value*> parts;
  for (unsigned first = 0; first < function_.lanes.width; first += width) {
    std::vector<Value*> own;
    for (Value* operand : operands) {
      // What inactive lanes hold could send the library down its slow path.
      if (function_.lanes.mask != nullptr)
        operand = builder_.CreateSelect(function_.lanes.mask, operand,
                                        llvm::ConstantFP::get(operand->getType(), 1));
      own.push_back(
          builder_.CreateShuffleVector(operand, llvm::createSequentialMask(first, width, 0)));
    }
    llvm::Type* type = own[0]->getType();
    const llvm::FunctionCallee callee = function_.layout().module.getOrInsertFunction(
        name, llvm::FunctionType::get(type, std::vector(own.size(), type), false));
    parts.push_back(describeMathCall(builder_.CreateCall(callee, own), node));
  }
  return parts.size() == 1 ? parts[0] : llvm::concatenateVectors(builder_, parts);
}

/// The instruction, with errno set once at the end if any operand was negative.
llvm::Value* OperationEmitter::emitSquareRootSettingErrno(Value* operand) {
  llvm::Type* type = operand->getType();
  Value* negative = builder_.CreateFCmpOLT(operand, llvm::ConstantFP::getZero(type));
  if (isVector(operand) && function_.lanes.mask != nullptr)
    negative = builder_.CreateLogicalAnd(function_.lanes.mask, negative);
  noteDomainError(builder_.CreateSExt(
      negative, type->getWithNewType(builder_.getIntNTy(type->getScalarSizeInBits()))));
  return builder_.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, operand);
}

void OperationEmitter::noteDomainError(Value* nonZeroIfSeen) {
  llvm::Type* type = nonZeroIfSeen->getType();
  auto flag = std::ranges::find(domainErrors_, type, &llvm::AllocaInst::getAllocatedType);
  if (flag == domainErrors_.end()) {
    flag = domainErrors_.insert(flag, function_.atEntry().CreateAlloca(type));
    function_.atEntry().CreateStore(llvm::Constant::getNullValue(type), *flag);
  }
  builder_.CreateStore(builder_.CreateOr(builder_.CreateLoad(type, *flag), nonZeroIfSeen), *flag);
}

llvm::Value* OperationEmitter::sawDomainError() {
  Value* any = nullptr;
  for (llvm::AllocaInst* flag : domainErrors_) {
    Value* seen = builder_.CreateLoad(flag->getAllocatedType(), flag);
    seen = builder_.CreateIsNotNull(isVector(seen) ? builder_.CreateOrReduce(seen) : seen);
    any = any == nullptr ? seen : builder_.CreateOr(any, seen);
  }
  return any;
}

llvm::Value* OperationEmitter::reduceLanes(ReductionKind kind, Value* vector) {
  const llvm::IRBuilderBase::FastMathFlagGuard restoreFlags(builder_);
  builder_.setFastMathFlags(flagsOf({.relaxed = true}));
  llvm::Type* element = vector->getType()->getScalarType();
  switch (kind) {
  case ReductionKind::Add: return builder_.CreateAddReduce(vector);
  case ReductionKind::Mul: return builder_.CreateMulReduce(vector);
  case ReductionKind::And: return builder_.CreateAndReduce(vector);
  case ReductionKind::Or: return builder_.CreateOrReduce(vector);
  case ReductionKind::Xor: return builder_.CreateXorReduce(vector);
  case ReductionKind::SMin: return builder_.CreateIntMinReduce(vector, true);
  case ReductionKind::SMax: return builder_.CreateIntMaxReduce(vector, true);
  case ReductionKind::UMin: return builder_.CreateIntMinReduce(vector, false);
  case ReductionKind::UMax: return builder_.CreateIntMaxReduce(vector, false);
  case ReductionKind::FMin: return builder_.CreateFPMinReduce(vector);
  case ReductionKind::FMax: return builder_.CreateFPMaxReduce(vector);
  case ReductionKind::FMul:
    return builder_.CreateFMulReduce(llvm::ConstantFP::get(element, 1), vector);
  case ReductionKind::FAdd: break;
  }
  return builder_.CreateFAddReduce(llvm::ConstantFP::getNegativeZero(element), vector);
}

} // namespace loopswap
