// Side exits in a region's IR. Each is first marked where it leaves the region. Once the sizes have
// decided what they can, the rest are moved into the loops, which then run to their ends:
//
//     for (...) { if (bad) return 0; work }   =>   for (...) { if (bad) marker(); work }
//
// The marker may never return, so LLVM moves nothing that could fault ahead of it. In the tree it
// is a store to an array whose storage is SideExit.
#pragma once

#include <cstdint>

namespace llvm {
class Function;
class Instruction;
class Loop;
class DominatorTree;
} // namespace llvm

namespace loopswap {

/// What becomes of the exits that lead to a failure.
enum class Failures : std::uint8_t { AreSideExits, AreExits };

namespace raising {

/// Returns whether any of the marked exits leads to a failure.
bool markSideExits(llvm::Function& function, Failures failures);
bool isSideExit(const llvm::Instruction& instruction);
bool holdsSideExit(const llvm::Loop& loop);
/// Whether the loop may take a side exit before it first gets to the instruction.
bool mayLeaveBefore(const llvm::Instruction& instruction, const llvm::Loop& loop,
                    const llvm::DominatorTree& dominators);

/// The function may have no switch. Refuses one whose every call takes a side exit.
void moveSideExitsIntoLoops(llvm::Function& function);

} // namespace raising
} // namespace loopswap
