// The spellings that the printer and the parser share.
#pragma once

#include "passes/tree/tree.h"

#include <array>

namespace loopswap::syntax {

/// Indexed by `Type`, `Storage` and `LoopKind`.
inline constexpr std::array<std::string_view, 7> types{"i1",  "i8",  "i16", "i32",
                                                       "i64", "f32", "f64"};
inline constexpr std::array<std::string_view, 8> storages{
    "memory", "rows", "anywhere", "outputs", "side_exit", "local", "register", "scratch"};
inline constexpr std::array<std::string_view, 6> loopKinds{"for",      "unrolled", "vector",
                                                           "parallel", "do",       "let"};

template <typename Enum, std::size_t Size>
std::optional<Enum> named(const std::array<std::string_view, Size>& names, std::string_view name) {
  for (std::size_t i = 0; i < Size; ++i)
    if (names[i] == name) return static_cast<Enum>(i);
  return std::nullopt;
}

inline std::string nameOf(Type type) { return std::string(types[static_cast<std::size_t>(type)]); }

/// An operator, with C's precedence. `Op::Constant` stands for no operation.
struct Infix {
  std::string_view text;
  int precedence;
  Op onIntegers;
  Op onFloats = Op::Constant;
  std::uint64_t outcomes = 0; ///< Of an FCmp.
  bool swapsIntegers = false;
};

inline constexpr int selectPrecedence = 0;
inline constexpr int comparisonPrecedence = 4;
inline constexpr int sumPrecedence = 7;
inline constexpr int unaryPrecedence = 9;

inline constexpr std::array<Infix, 16> infixes{{
    {"|", 1, Op::Or},
    {"^", 2, Op::Xor},
    {"&", 3, Op::And},
    {"==", 4, Op::Eq, Op::FCmp, 1},
    {"!=", 4, Op::Ne, Op::FCmp, 14},
    {"<", 5, Op::SLt, Op::FCmp, 4},
    {"<=", 5, Op::SLe, Op::FCmp, 5},
    {">", 5, Op::SLt, Op::FCmp, 2, true},
    {">=", 5, Op::SLe, Op::FCmp, 3, true},
    {"<<", 6, Op::Shl},
    {">>", 6, Op::AShr},
    {"+", 7, Op::Add, Op::FAdd},
    {"-", 7, Op::Sub, Op::FSub},
    {"*", 8, Op::Mul, Op::FMul},
    {"/", 8, Op::SDiv, Op::FDiv},
    {"%", 8, Op::SRem, Op::FRem},
}};

struct Function {
  std::string_view name;
  Op op;
};

inline constexpr std::array<Function, 22> functions{{
    {"udiv", Op::UDiv},       {"urem", Op::URem},       {"lshr", Op::LShr},
    {"min", Op::SMin},        {"max", Op::SMax},        {"umin", Op::UMin},
    {"umax", Op::UMax},       {"ult", Op::ULt},         {"ule", Op::ULe},
    {"fneg", Op::FNeg},       {"fma", Op::Fma},         {"sqrt", Op::Sqrt},
    {"zext", Op::ZExt},       {"sext", Op::SExt},       {"narrow", Op::Trunc},
    {"fpext", Op::FPExt},     {"fptrunc", Op::FPTrunc}, {"sitofp", Op::SIToFP},
    {"uitofp", Op::UIToFP},   {"fptosi", Op::FPToSI},   {"fptoui", Op::FPToUI},
    {"bitcast", Op::Bitcast},
}};

inline constexpr std::string_view intrinsicPrefix = "llvm.";
inline constexpr std::string_view libmPrefix = "libm.";
inline constexpr std::string_view comparisonPrefix = "fcmp.";
inline constexpr std::string_view errnoSuffix = ".errno";

inline bool isComparison(Op op) { return (op >= Op::Eq && op <= Op::ULe) || op == Op::FCmp; }

} // namespace loopswap::syntax
