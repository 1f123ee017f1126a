// Stand-ins for a region's dispatch while LLVM optimizes the host.
//
// The real dispatch stores the region's pointers in a frame and calls the runtime, after which an
// optimizer must assume that any memory is read, written and reachable from anywhere. A marker is a
// call to a declaration whose attributes state only what a variant really does, so the code around
// a region is optimized as in a plain build. `expandDispatch` replaces the markers last of all.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/PassManager.h>

namespace loopswap::embed {

enum class Marker : std::uint8_t {
  Armed,  ///< (slot, sizes...): whether the runtime is to be called this time.
  Enter,  ///< (slot, inputs...): `loopswap_enter`. It reads; Access markers do its writing.
  Access, ///< (pointers...): touches memory as the runtime does there, and expands to nothing.
  Output, ///< (word): that word of the frame.
  Leave,  ///< (slot): `loopswap_leave`.
};

/// The marker stays in order with all others, and touches no memory of the program but `effects`.
/// It does not capture its pointers.
llvm::CallInst* createMarker(llvm::IRBuilderBase& builder, Marker marker, unsigned region,
                             llvm::Type* result, llvm::ArrayRef<llvm::Value*> arguments,
                             llvm::MemoryEffects effects = llvm::MemoryEffects::none());
std::optional<Marker> markerOf(const llvm::Value& value);
bool isMarkerDeclaration(const llvm::Function& function);
/// Gives a function with markers the memory effects that LLVM would infer without them, so that
/// its calls are hoisted, merged and deleted as in a plain build. Returns whether it has any.
bool inferEffectsWithoutMarkers(llvm::Function& host, llvm::FunctionAnalysisManager& analyses);

/// Copies of a call keep its region's number, and calls of different regions are never merged.
void tagWithRegion(llvm::CallBase& call, unsigned region);
std::optional<unsigned> regionTagOf(const llvm::Value& value);

/// See callee_inliner.h. The functions that LLVM derives from a helper are helpers too.
void markAsHelper(llvm::Function& function);
bool isHelper(const llvm::Function& function);
bool callsHelper(const llvm::Instruction& instruction);

} // namespace loopswap::embed
