// LLVM's types and instructions as those of the tree.
#pragma once

#include "passes/tree/expr.h"

#include <optional>

namespace llvm {
class CallInst;
class Instruction;
class Type;
class Value;
} // namespace llvm

namespace loopswap::raising {

/// Throws an Unsupported error, with the value's source line if it has one.
[[noreturn]] void refuse(const llvm::Value& where, const std::string& reason);
std::uint32_t lineOf(const llvm::Value& value);

std::optional<Type> representationOf(const llvm::Type& type);
/// Refuses a value that has no representation.
Type typeOf(const llvm::Value& value);

/// The function of libm that computes the call; empty if there is none or an `Op` does it.
std::string libmNameOf(const llvm::CallInst& call);
/// Assumptions, lifetime markers and the like.
bool isAnnotation(const llvm::Instruction& instruction);

Expr resized(const Expr& integer, Type type, Op widening);
Expr makeSum(const Expr& a, const Expr& b); ///< Either may be null, for 0.
Expr makeProduct(const Expr& a, std::int64_t factor);
Expr makeNot(const Expr& condition);
/// Null stands for true. `second` may hold anything where `first` is false.
Expr makeBoth(const Expr& first, const Expr& second);

/// What an instruction other than a phi, load or store computes from its operands.
Expr operationOf(const llvm::Instruction& instruction,
                 const std::function<Expr(const llvm::Value*)>& operand);

/// Whether casts and arithmetic lead from the value to a subscript.
bool feedsAnAddress(const llvm::Value& value);

} // namespace loopswap::raising
