// Which instructions the loop tree can hold.
#pragma once

#include <string>

namespace llvm {
class CallBase;
class Instruction;
class Type;
} // namespace llvm

namespace loopswap::embed {

bool isRepresentable(const llvm::Type& type);

/// A call that only informs the optimizer, and may be left out.
bool isHint(const llvm::Instruction& instruction);

/// A call to one of libm's functions of real numbers, which touch nothing but errno.
bool isMathCall(const llvm::CallBase& call);
/// For an instruction that the tree can hold.
bool maySetErrno(const llvm::Instruction& instruction);
/// The libm function that a call or an intrinsic stands for, unless its result is exactly defined.
std::string inexactFunctionOf(const llvm::CallBase& call);

/// Why no clean-up could make the instruction representable, short of inlining; empty if one could.
std::string whyOpaque(const llvm::Instruction& instruction);

/// Empty if the tree can hold the instruction as it is.
std::string whyNotRepresentable(const llvm::Instruction& instruction);

} // namespace loopswap::embed
