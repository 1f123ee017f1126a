// Temporaries: memory that a region takes from the heap, keeps to itself and gives back.
//
// The copy keeps the calls, so that it still says what the original does. The worker makes a
// private array of each temporary, so a variant calls neither the allocator nor the deallocator.
#pragma once

#include <llvm/Analysis/LoopInfo.h>

namespace loopswap::embed {

/// A call of `malloc`, `calloc` or `new` that the compiler may leave out.
bool isAllocation(const llvm::Value& value);
/// The same for `free` and `delete`.
bool isRelease(const llvm::Value& value);

/// The one allocation that a pointer leads into unless it is null; null if there may be another.
const llvm::Instruction* allocationBehind(const llvm::Value& pointer);
/// The calls that give back what this allocation returns, and nothing else.
llvm::SmallVector<const llvm::Instruction*, 2> releasesOf(const llvm::Instruction& allocation);
/// An allocation that its own function releases, or that release. Only `findStrayTemporary` can
/// tell whether a given loop may hold it.
bool managesTemporary(const llvm::Instruction& instruction);

/// Whether it is a local variable or array, and only instructions for which `isInside` holds use
/// it.
bool isLocalTo(const llvm::Value& variable,
               llvm::function_ref<bool(const llvm::Instruction&)> isInside);

bool hasTemporaries(const llvm::Loop& loop);
/// An allocation or release in the loop whose memory other code may reach, or that lives on from
/// one iteration to the next; null if there is none.
const llvm::Instruction* findStrayTemporary(const llvm::Loop& loop);

/// For a loop in a temporary clone of its host. A variant's temporaries cannot fail to be there.
void removeThrowsOfAllocations(const llvm::Loop& loop);
/// Leaves only `malloc` and `free` in a region's copy, with no test for a failure.
void normalizeTemporaries(llvm::Function& copy);

} // namespace loopswap::embed
