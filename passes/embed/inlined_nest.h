// A loop nest with its helpers inlined, its side calls cut off and its stack arrays fixed, from
// which its region is copied. A run becomes a loop here.
//
// The nest lies in a temporary clone of its host, so that alias analysis and all else that looks at
// the host sees the helpers' code in place. Only the inside of the nest is changed there. So each
// value that enters or leaves it has a counterpart in the host, where the dispatch goes.
#pragma once

#include "passes/embed/region.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/PassManager.h>
#include <llvm/IR/ValueMap.h>

namespace loopswap::embed {

class InlinedNest {
public:
  /// Settles the arithmetic of `original` and of its helpers, which must have no fences yet.
  InlinedNest(llvm::Loop& original, llvm::FunctionAnalysisManager& analyses);
  InlinedNest(const InlinedNest&) = delete;
  InlinedNest& operator=(const InlinedNest&) = delete;
  ~InlinedNest();

  /// Null if it has come to need a value, or to leave by a way, that the original does not have.
  [[nodiscard]] llvm::Loop* loop() const { return loop_; }
  /// It has no loop because some of its calls do not look rare once the helpers are inlined.
  [[nodiscard]] bool keepsCalls() const { return keepsCalls_; }
  /// Those that it calls through others too.
  [[nodiscard]] llvm::ArrayRef<llvm::Function*> helpers() const { return helpers_.getArrayRef(); }
  /// Makes a region that was copied from `loop` the original's. This object must outlive it.
  void moveToOriginal(RegionCopy& region);

private:
  struct ByIdentity : llvm::ValueMapConfig<const llvm::Value*> {
    static constexpr bool FollowRAUW = false; // NOLINT(readability-identifier-naming)
  };

  void findHelpers(llvm::ArrayRef<llvm::BasicBlock*> blocks);
  void inlineHelpers(llvm::ArrayRef<llvm::BasicBlock*> blocks);
  bool removeSideCalls(const llvm::BasicBlock& header);
  void promoteLocals(llvm::BasicBlock& header);
  llvm::Loop* loopAt(const llvm::BasicBlock& header) const;
  [[nodiscard]] bool exitsMatch(const llvm::Loop& loop) const;
  [[nodiscard]] bool inputsMatch(llvm::Loop& loop) const;
  void dropLifetimesLikeClone();

  llvm::Loop& original_;
  llvm::FunctionAnalysisManager& analyses_;
  llvm::SmallSetVector<llvm::Function*, 4> helpers_;
  llvm::Function* clone_ = nullptr;
  /// From the clone's arguments, blocks and instructions to the host's.
  llvm::ValueMap<const llvm::Value*, llvm::WeakTrackingVH, ByIdentity> counterparts_;
  llvm::Loop* loop_ = nullptr;
  bool keepsCalls_ = false;
};

} // namespace loopswap::embed
