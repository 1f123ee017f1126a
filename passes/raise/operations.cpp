#include "passes/raise/operations.h"

#include "passes/raise/library_calls.h"
#include "passes/tree/error.h"

#include <algorithm>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>

namespace loopswap::raising {
namespace {

using Instruction = llvm::Instruction;
using Operand = std::function<Expr(const llvm::Value*)>;

bool isAmong(llvm::StringRef name, llvm::StringRef words) {
  return llvm::is_contained(llvm::split(words, ' '), name);
}

/// Those that take and give only numbers, and touch nothing but errno.
constexpr llvm::StringLiteral libmFunctions =
    "acos acosh asin asinh atan atan2 atanh cbrt cos cosh erf erfc exp exp10 exp2 expm1 fdim fmod "
    "hypot j0 j1 log log10 log1p log2 logb nextafter pow remainder sin sinh sqrt tan "
    "tanh tgamma y0 y1 fabs floor ceil trunc rint nearbyint round copysign fmin fmax fma";

constexpr llvm::StringLiteral exactIntrinsics =
    "fabs floor ceil trunc rint nearbyint round roundeven copysign minnum maxnum minimum maximum "
    "minimumnum maximumnum abs ctpop ctlz cttz bswap bitreverse fshl fshr sadd.sat ssub.sat "
    "uadd.sat usub.sat";

llvm::StringRef intrinsicNameOf(const llvm::CallInst& call) {
  const llvm::Intrinsic::ID id = call.getIntrinsicID();
  if (id == llvm::Intrinsic::not_intrinsic) return "";
  return llvm::Intrinsic::getBaseName(id).drop_front(std::string_view("llvm.").size());
}

std::optional<Op> opOfIntrinsic(llvm::Intrinsic::ID id) {
  switch (id) {
  case llvm::Intrinsic::smin: return Op::SMin;
  case llvm::Intrinsic::smax: return Op::SMax;
  case llvm::Intrinsic::umin: return Op::UMin;
  case llvm::Intrinsic::umax: return Op::UMax;
  case llvm::Intrinsic::fma: return Op::Fma;
  case llvm::Intrinsic::sqrt: return Op::Sqrt;
  default: return std::nullopt;
  }
}

std::optional<Op> opOfOpcode(unsigned opcode) {
  static const std::map<unsigned, Op> ops{
      {Instruction::Add, Op::Add},       {Instruction::Sub, Op::Sub},
      {Instruction::Mul, Op::Mul},       {Instruction::SDiv, Op::SDiv},
      {Instruction::UDiv, Op::UDiv},     {Instruction::SRem, Op::SRem},
      {Instruction::URem, Op::URem},     {Instruction::And, Op::And},
      {Instruction::Or, Op::Or},         {Instruction::Xor, Op::Xor},
      {Instruction::Shl, Op::Shl},       {Instruction::LShr, Op::LShr},
      {Instruction::AShr, Op::AShr},     {Instruction::FAdd, Op::FAdd},
      {Instruction::FSub, Op::FSub},     {Instruction::FMul, Op::FMul},
      {Instruction::FDiv, Op::FDiv},     {Instruction::FRem, Op::FRem},
      {Instruction::FNeg, Op::FNeg},     {Instruction::ZExt, Op::ZExt},
      {Instruction::SExt, Op::SExt},     {Instruction::Trunc, Op::Trunc},
      {Instruction::FPExt, Op::FPExt},   {Instruction::FPTrunc, Op::FPTrunc},
      {Instruction::SIToFP, Op::SIToFP}, {Instruction::UIToFP, Op::UIToFP},
      {Instruction::FPToSI, Op::FPToSI}, {Instruction::FPToUI, Op::FPToUI},
      {Instruction::FCmp, Op::FCmp},     {Instruction::BitCast, Op::Bitcast},
      {Instruction::Select, Op::Select}};
  const auto found = ops.find(opcode);
  return found == ops.end() ? std::nullopt : std::optional(found->second);
}

Expr comparisonOf(const llvm::ICmpInst& comparison, const Operand& operand) {
  std::vector<Expr> sides{operand(comparison.getOperand(0)), operand(comparison.getOperand(1))};
  const llvm::CmpInst::Predicate predicate = comparison.getPredicate();
  if (llvm::ICmpInst::isGT(predicate) || llvm::ICmpInst::isGE(predicate))
    std::swap(sides[0], sides[1]);
  const bool strict = comparison.isStrictPredicate();
  Op op = strict ? Op::ULt : Op::ULe;
  if (comparison.isSigned()) op = strict ? Op::SLt : Op::SLe;
  if (comparison.isEquality()) op = predicate == llvm::CmpInst::ICMP_EQ ? Op::Eq : Op::Ne;
  return makeOperation(op, Type::I1, std::move(sides));
}

Expr addressOf(const llvm::GetElementPtrInst& address, const Operand& operand) {
  llvm::SmallMapVector<llvm::Value*, llvm::APInt, 4> scaled;
  llvm::APInt constant(64, 0);
  if (!address.collectOffset(address.getDataLayout(), 64, scaled, constant))
    refuse(address, "an address depends on the vector length");
  Expr sum = operand(address.getPointerOperand());
  for (const auto& [index, bytes] : scaled)
    sum = makeSum(sum,
                  makeProduct(resized(operand(index), Type::I64, Op::SExt), bytes.getSExtValue()));
  return makeSum(sum, makeConstant(Type::I64, constant.getZExtValue()));
}

ExprNode callOf(const llvm::CallInst& call, const Operand& operand) {
  ExprNode node{.op = Op::Call, .name = libmNameOf(call)};
  if (!node.name.empty()) {
    node.bits = call.onlyReadsMemory() ? 0 : 1;
    if (node.bits == 0 && isAmong(node.name, "sqrt sqrtf")) node = {.op = Op::Sqrt};
  } else if (const std::optional<Op> op = opOfIntrinsic(call.getIntrinsicID())) {
    node.op = *op;
  } else if (isAmong(intrinsicNameOf(call), exactIntrinsics)) {
    node = {.op = Op::Intrinsic, .name = intrinsicNameOf(call).str()};
  } else if (const llvm::Function* callee = call.getCalledFunction()) {
    refuse(call, "the loop calls " + llvm::demangle(callee->getName()));
  } else {
    refuse(call, "the loop holds a call through a pointer or inline assembly");
  }
  node.type = typeOf(call);
  for (const llvm::Value* argument : call.args())
    if (node.op == Op::Call || argument->getType() == call.getType())
      node.operands.push_back(operand(argument));
  return node;
}

bool isRelaxed(const Instruction& instruction) {
  return llvm::isa<llvm::FPMathOperator>(instruction) && instruction.hasAllowReassoc() &&
         instruction.hasAllowReciprocal() && instruction.hasApproxFunc();
}

bool isZero(const Expr& expr) { return !expr || (expr->op == Op::Constant && expr->bits == 0); }

} // namespace

void refuse(const llvm::Value& where, const std::string& reason) {
  throw Error(Error::Kind::Unsupported, reason, lineOf(where));
}

std::uint32_t lineOf(const llvm::Value& value) {
  const auto* instruction = llvm::dyn_cast<Instruction>(&value);
  for (; instruction != nullptr; instruction = instruction->getNextNode())
    if (const llvm::DebugLoc& place = instruction->getDebugLoc(); place && place.getLine() != 0)
      return place.getLine();
  return 0;
}

std::optional<Type> representationOf(const llvm::Type& type) {
  if (type.isFloatTy()) return Type::F32;
  if (type.isDoubleTy()) return Type::F64;
  if (type.isPointerTy() && type.getPointerAddressSpace() == 0) return Type::I64;
  for (const Type integer : {Type::I1, Type::I8, Type::I16, Type::I32, Type::I64})
    if (type.isIntegerTy(bitsOf(integer))) return integer;
  return std::nullopt;
}

Type typeOf(const llvm::Value& value) {
  if (const std::optional<Type> type = representationOf(*value.getType())) return *type;
  std::string name;
  llvm::raw_string_ostream(name) << *value.getType();
  refuse(value, "the loop computes with the type " + name +
                    ", not with float, double or integers of up to 64 bits");
}

std::string libmNameOf(const llvm::CallInst& call) {
  if (std::string name = treeNameOf(call); !name.empty()) return name;
  const llvm::Function* callee = call.getCalledFunction();
  const bool single = call.getType()->isFloatTy();
  if (callee == nullptr || !callee->isDeclaration() || call.arg_empty() ||
      (!single && !call.getType()->isDoubleTy()) ||
      call.getArgOperand(0)->getType() != call.getType())
    return "";
  llvm::StringRef stem = callee->getName();
  if (callee->isIntrinsic()) {
    stem = intrinsicNameOf(call);
    if (opOfIntrinsic(call.getIntrinsicID()) || isAmong(stem, exactIntrinsics)) return "";
  } else if (single && !stem.consume_back("f")) {
    return "";
  }
  return isAmong(stem, libmFunctions) ? stem.str() + (single ? "f" : "") : "";
}

bool isAnnotation(const Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  return call != nullptr && call->getType()->isVoidTy() &&
         (call->isAssumeLikeIntrinsic() || call->getIntrinsicID() == llvm::Intrinsic::prefetch);
}

Expr resized(const Expr& integer, Type type, Op widening) {
  if (integer->type == type) return integer;
  if (integer->op == Op::Index && bitsOf(type) < bitsOf(integer->type))
    return makeIndex(type, integer->index);
  return makeOperation(bitsOf(type) < bitsOf(integer->type) ? Op::Trunc : widening, type,
                       {integer});
}

Expr makeSum(const Expr& a, const Expr& b) {
  if (isZero(b)) return a ? a : b;
  return isZero(a) ? b : makeOperation(Op::Add, a->type, {a, b});
}

Expr makeProduct(const Expr& a, std::int64_t factor) {
  if (factor == 1) return a;
  return makeOperation(Op::Mul, a->type,
                       {a, makeConstant(a->type, static_cast<std::uint64_t>(factor))});
}

Expr makeNot(const Expr& condition) {
  return makeOperation(Op::Xor, Type::I1, {condition, makeConstant(Type::I1, 1)});
}

Expr makeBoth(const Expr& first, const Expr& second) {
  if (!first || !second) return first ? first : second;
  return makeOperation(Op::Select, Type::I1, {first, second, makeConstant(Type::I1, 0)});
}

Expr operationOf(const Instruction& instruction, const Operand& operand) {
  if (const auto* comparison = llvm::dyn_cast<llvm::ICmpInst>(&instruction))
    return comparisonOf(*comparison, operand);
  if (const auto* address = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction))
    return addressOf(*address, operand);
  if (llvm::isa<llvm::FreezeInst, llvm::PtrToIntInst, llvm::PtrToAddrInst, llvm::IntToPtrInst>(
          instruction))
    return resized(operand(instruction.getOperand(0)), typeOf(instruction), Op::ZExt);
  ExprNode node;
  if (const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction)) {
    node = callOf(*call, operand);
  } else if (const std::optional<Op> op = opOfOpcode(instruction.getOpcode())) {
    node = {.op = *op, .type = typeOf(instruction)};
    for (const llvm::Value* value : instruction.operands()) node.operands.push_back(operand(value));
  } else {
    refuse(instruction, std::string("the loop holds an operation that cannot be reordered: ") +
                            instruction.getOpcodeName());
  }
  if (const auto* comparison = llvm::dyn_cast<llvm::FCmpInst>(&instruction))
    node.bits = comparison->getPredicate();
  node.relaxed = isRelaxed(instruction);
  return makeExpr(std::move(node));
}

bool feedsAnAddress(const llvm::Value& value) {
  llvm::SetVector<const llvm::Value*> fed;
  fed.insert(&value);
  for (std::size_t next = 0; next < fed.size(); ++next)
    for (const llvm::User* user : fed[next]->users()) {
      if (llvm::isa<llvm::GetElementPtrInst>(user)) return true;
      if (llvm::isa<llvm::BinaryOperator, llvm::CastInst>(user)) fed.insert(user);
    }
  return false;
}

} // namespace loopswap::raising
