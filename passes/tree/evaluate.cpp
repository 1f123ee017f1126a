#include "passes/tree/evaluate.h"

#include "passes/tree/error.h"
#include "passes/tree/library_calls.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cmath>
#include <dlfcn.h>
#include <gnu/lib-names.h>

namespace loopswap {
namespace {

using Bits = std::uint64_t;
using Operands = std::span<const Bits>;

Bits bitsFrom(double value) { return std::bit_cast<Bits>(value); }
Bits bitsFrom(float value) { return std::bit_cast<std::uint32_t>(value); }

template <typename Float> Float as(Bits bits) {
  if constexpr (sizeof(Float) == sizeof(Bits))
    return std::bit_cast<Float>(bits);
  else
    return std::bit_cast<Float>(static_cast<std::uint32_t>(bits));
}

double widened(Bits bits, Type type) {
  return type == Type::F32 ? as<float>(bits) : as<double>(bits);
}

template <typename Number> Bits rounded(Number value, Type type) {
  return type == Type::F32 ? bitsFrom(static_cast<float>(value))
                           : bitsFrom(static_cast<double>(value));
}

[[noreturn]] void unknown(const ExprNode& node) {
  throw Error(Error::Kind::Unsupported, "cannot evaluate the operation " + node.name);
}

Bits divided(Op op, Type type, Bits a, Bits b) {
  const bool overflows = a == Bits{1} << (bitsOf(type) - 1) && signExtended(b, type) == -1;
  if (b == 0 || (overflows && (op == Op::SDiv || op == Op::SRem)))
    throw Error(Error::Kind::Bug, "an integer division traps");
  if (op == Op::UDiv || op == Op::URem) return op == Op::UDiv ? a / b : a % b;
  const std::int64_t x = signExtended(a, type);
  const std::int64_t y = signExtended(b, type);
  return static_cast<Bits>(op == Op::SDiv ? x / y : x % y);
}

Bits integerOperation(Op op, Type type, Bits a, Bits b) {
  const std::int64_t x = signExtended(a, type);
  const std::int64_t y = signExtended(b, type);
  switch (op) {
  case Op::Add: return a + b;
  case Op::Sub: return a - b;
  case Op::Mul: return a * b;
  case Op::And: return a & b;
  case Op::Or: return a | b;
  case Op::Xor: return a ^ b;
  case Op::Shl: return a << (b % 64);
  case Op::LShr: return a >> (b % 64);
  case Op::AShr: return static_cast<Bits>(x >> (b % 64));
  case Op::SMin: return x < y ? a : b;
  case Op::SMax: return x < y ? b : a;
  case Op::UMin: return std::min(a, b);
  case Op::UMax: return std::max(a, b);
  case Op::Eq: return static_cast<Bits>(a == b);
  case Op::Ne: return static_cast<Bits>(a != b);
  case Op::SLt: return static_cast<Bits>(x < y);
  case Op::SLe: return static_cast<Bits>(x <= y);
  case Op::ULt: return static_cast<Bits>(a < b);
  case Op::ULe: return static_cast<Bits>(a <= b);
  default: return divided(op, type, a, b);
  }
}

Bits reversed(Bits bits, unsigned width, unsigned unit) {
  Bits result = 0;
  for (unsigned at = 0; at < width; at += unit)
    result = result << unit | (bits >> at & ((Bits{1} << unit) - 1));
  return result;
}

Bits saturated(const ExprNode& node, Operands x) {
  const bool adds = node.name.substr(1) == "add.sat";
  if (!adds && node.name.substr(1) != "sub.sat") unknown(node);
  const Bits highest = zeroExtended(~Bits{0}, node.type);
  if (node.name[0] == 'u')
    return adds ? x[0] + std::min(x[1], highest - x[0]) : x[0] - std::min(x[0], x[1]);
  const Bits sign = (highest >> 1) + 1;
  const Bits result = adds ? x[0] + x[1] : x[0] - x[1];
  const bool overflowed = ((x[0] ^ result) & (adds ? ~(x[0] ^ x[1]) : x[0] ^ x[1]) & sign) != 0;
  if (!overflowed) return result;
  return (x[0] & sign) != 0 ? sign : sign - 1;
}

Bits integerIntrinsic(const ExprNode& node, Operands x) {
  const unsigned width = bitsOf(node.type);
  const std::string& name = node.name;
  if (name == "abs") return signExtended(x[0], node.type) < 0 ? 0 - x[0] : x[0];
  if (name == "ctpop") return std::popcount(x[0]);
  if (name == "ctlz") return width - std::bit_width(x[0]);
  if (name == "cttz") return std::min<Bits>(std::countr_zero(x[0]), width);
  if (name == "bswap") return reversed(x[0], width, 8);
  if (name == "bitreverse") return reversed(x[0], width, 1);
  if ((name == "fshl" || name == "fshr") && x.size() == 3) {
    const Bits shift = x[2] % width;
    if (shift == 0) return name == "fshl" ? x[0] : x[1];
    const Bits left = name == "fshl" ? shift : width - shift;
    return x[0] << left | x[1] >> (width - left);
  }
  if (x.size() != 2) unknown(node);
  return saturated(node, x);
}

/// Calls the function of libm, or of the compiler's support library, that has this name.
template <typename Result, typename... Arguments>
Result callSymbol(const ExprNode& node, const std::string& name, Arguments... arguments) {
  const int before = errno;
  static void* const libm = dlopen(LIBM_SO, RTLD_NOW);
  static void* const support = dlopen(LIBGCC_S_SO, RTLD_NOW);
  void* function = dlsym(name.starts_with("__") ? support : libm, name.c_str());
  errno = before;
  if (function == nullptr) unknown(node);
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

/// For a function of reals, the last of whose operands may be an integer.
template <typename Float>
Float callLibm(const ExprNode& node, const std::string& name, Operands x) {
  const auto first = as<Float>(x[0]);
  if (x.size() == 1) return callSymbol<Float>(node, name, first);
  if (x.size() == 3) return callSymbol<Float>(node, name, first, as<Float>(x[1]), as<Float>(x[2]));
  if (node.operands.back()->type == Type::I32)
    return callSymbol<Float>(node, name, first, static_cast<int>(x[1]));
  return callSymbol<Float>(node, name, first, as<Float>(x[1]));
}

/// `x` holds the function's own arguments, of which the first is a `Float`.
template <typename Float> Bits callLibrary(const ExprNode& node, Operands x) {
  // This travels as C's complex types do.
  using Pair = std::array<Float, 2>;
  const auto [name, signature, part] = libraryFunctionOf(node);
  const auto operand = [&](std::size_t i) { return as<Float>(x[i]); };
  Pair results{};
  switch (signature) {
  case Signature::ComplexOperand:
    return bitsFrom(callSymbol<Float>(node, name, Pair{operand(0), operand(1)}));
  case Signature::ComplexResult:
    results = callSymbol<Pair>(node, name, operand(0), operand(1), operand(2), operand(3));
    break;
  case Signature::ResultsInPointers:
    callSymbol<void>(node, name, operand(0), results.data(), &results[1]);
    break;
  case Signature::Plain:
    if (node.type == Type::I64) return callSymbol<Bits>(node, name, operand(0));
    if (!isFloat(node.type) || bytesOf(node.type) != sizeof(Float)) unknown(node);
    return bitsFrom(callLibm<Float>(node, name, x));
  }
  return bitsFrom(results.at(part.value_or(0)));
}

Bits callResult(const ExprNode& node, Operands x) {
  const std::size_t skipped = isGuardedCall(node) ? guardOperandCount : 0;
  if (skipped != 0 && x[0] == 0) return x[1];
  const Type type = node.operands[skipped]->type;
  if (!isFloat(type)) unknown(node);
  const int before = errno;
  const Bits result = type == Type::F32 ? callLibrary<float>(node, x.subspan(skipped))
                                        : callLibrary<double>(node, x.subspan(skipped));
  if (node.bits == 0) errno = before;
  return result;
}

template <typename Float> Float floatIntrinsic(const ExprNode& node, Operands x) {
  const std::string& name = node.name;
  if (!name.starts_with("min") && !name.starts_with("max"))
    return callLibm<Float>(node, name + (node.type == Type::F32 ? "f" : ""), x);
  if (x.size() != 2) unknown(node);
  const auto a = as<Float>(x[0]);
  const auto b = as<Float>(x[1]);
  if (std::isnan(a) || std::isnan(b)) return std::isnan(a) == name.ends_with("num") ? b : a;
  if (a == b && (name == "minnum" || name == "maxnum")) return a;
  const bool less = a < b || (a == b && std::signbit(a));
  return less == name.starts_with("min") ? a : b;
}

template <typename Float> Float floatOperation(const ExprNode& node, Operands x) {
  const auto operand = [&](std::size_t i) { return as<Float>(x[i]); };
  switch (node.op) {
  case Op::FAdd: return operand(0) + operand(1);
  case Op::FSub: return operand(0) - operand(1);
  case Op::FMul: return operand(0) * operand(1);
  case Op::FDiv: return operand(0) / operand(1);
  case Op::FRem: return std::fmod(operand(0), operand(1));
  case Op::FNeg: return -operand(0);
  case Op::Fma: return std::fma(operand(0), operand(1), operand(2));
  case Op::Sqrt: return std::sqrt(operand(0));
  default: return floatIntrinsic<Float>(node, x);
  }
}

Bits converted(Op op, Type from, Type to, Bits bits) {
  switch (op) {
  case Op::SExt: return static_cast<Bits>(signExtended(bits, from));
  case Op::FPExt:
  case Op::FPTrunc: return rounded(widened(bits, from), to);
  case Op::SIToFP: return rounded(signExtended(bits, from), to);
  case Op::UIToFP: return rounded(bits, to);
  case Op::FPToSI:
  case Op::FPToUI: {
    const double value = widened(bits, from);
    if (value >= 0 && value < 0x1p64) return static_cast<Bits>(value);
    return value < 0 && value >= -0x1p63 ? static_cast<Bits>(static_cast<std::int64_t>(value)) : 0;
  }
  default: return bits;
  }
}

Bits outcomeOf(double a, double b) {
  if (std::isunordered(a, b)) return 8;
  if (a == b) return 1;
  return a > b ? 2 : 4;
}

Bits unwrappedResult(const ExprNode& node, Operands x) {
  const Type from = node.operands[0]->type;
  if (node.op == Op::Select) return x[0] != 0 ? x[1] : x[2];
  if (node.op == Op::FCmp)
    return (node.bits & outcomeOf(widened(x[0], from), widened(x[1], from))) != 0 ? 1 : 0;
  if (node.op <= Op::ULe) return integerOperation(node.op, from, x[0], x[1]);
  if (node.op >= Op::ZExt && node.op <= Op::Bitcast)
    return converted(node.op, from, node.type, x[0]);
  if (node.op == Op::Call) return callResult(node, x);
  if (!isFloat(node.type)) return integerIntrinsic(node, x);
  const int before = errno;
  const Bits result = node.type == Type::F32 ? bitsFrom(floatOperation<float>(node, x))
                                             : bitsFrom(floatOperation<double>(node, x));
  errno = before;
  return result;
}

} // namespace

std::uint64_t zeroExtended(std::uint64_t bits, Type type) {
  return bits & (~Bits{0} >> (64 - bitsOf(type)));
}

std::int64_t signExtended(std::uint64_t bits, Type type) {
  const unsigned unused = 64 - bitsOf(type);
  return static_cast<std::int64_t>(bits << unused) >> unused;
}

std::uint64_t evaluateOperation(const ExprNode& node, std::span<const std::uint64_t> operands) {
  return zeroExtended(unwrappedResult(node, operands), node.type);
}

} // namespace loopswap
