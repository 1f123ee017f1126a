// Passes over a region's IR that come before raising. None changes a floating-point result.
#pragma once

#include <cstdint>

namespace llvm {
class AAResults;
class Constant;
class DominatorTree;
class Function;
class LoopInfo;
class ScalarEvolution;
class Value;
} // namespace llvm

namespace loopswap::raising {

inline constexpr std::uint64_t largestPrivateBytes = std::uint64_t{1} << 30;

/// Of a function whose loops are in simplified and closed form.
struct Analyses {
  llvm::Function& function;
  llvm::DominatorTree& dominators;
  llvm::LoopInfo& loops;
  llvm::ScalarEvolution& evolution;
  llvm::AAResults& aliases;
};

/// Makes every math function a libm call that LLVM will not fold, as it may round differently.
void pinMathCalls(llvm::Function& function);
/// Turns each `malloc` into a private array that is born there, and drops each `free`. Refuses a
/// size that is not constant.
bool makeTemporariesPrivate(llvm::Function& function);
/// Turns memset, memcpy, memmove, powi, is.fpclass and accesses of structs into plain instructions,
/// and narrows the extremes of widened floats.
bool expandCompoundOperations(llvm::Function& function);
/// Turns a load through a choice of pointers, as `std::max` leaves, into a choice of loads.
bool unfoldPointerChoices(llvm::Function& function);
/// Turns branches around a little harmless arithmetic into selects.
bool speculateBranches(llvm::Function& function);
/// Makes `(i < n) & (i < m)`, which C computes in ints, an operation on conditions.
bool narrowTruthValues(llvm::Function& function);
/// Turns integer selects into min, max and abs where they are.
void recognizeMinMax(llvm::Function& function);
/// The contents of the constant table that an input points to; null for any other value.
llvm::Constant* tableAt(const llvm::Value* pointer);
/// Replaces each load from a fixed place in a constant table by its value.
bool foldTables(llvm::Function& function);
/// Unrolls the short innermost loops that keep a small private array out of registers, or that
/// take offsets from a constant table.
bool unrollPrivateLoops(const Analyses& analyses);
/// Unrolls the loops whose pointers trade places, until each is back where it began. Each
/// copy of the body then has fixed arrays. The trip count must be known.
bool unrollSwappingLoops(const Analyses& analyses);
/// Decides the exit tests, such as bounds checks, that cannot fail before another one does.
bool foldUnreachedExits(const Analyses& analyses);
/// Moves the test at the top of a loop to its end, if the loop has another exit and several nests.
/// Each nest would otherwise run under that test, and could not be fused with the next.
bool rotateConvergenceLoops(const Analyses& analyses);
/// Moves the invariant parts of addresses and exit tests out of their loops.
void hoistIndexArithmetic(const Analyses& analyses);

} // namespace loopswap::raising
