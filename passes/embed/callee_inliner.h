// Decides what becomes of the calls in a kernel's loops.
//
// A *helper* is inlined only into a region's copy, and the original goes on calling it as in the
// plain build. Any other callee that a region needs is inlined into the kernel itself. That is so
// if LLVM would inline it anyway, if its loops are to be regions, or if a variant could not stand
// in for a call of it.
#pragma once

#include "passes/embed/select_kernels.h"

#include <llvm/Analysis/LoopInfo.h>

namespace loopswap::embed {

bool hasLoops(const llvm::Function& function);

class CalleeInliner {
public:
  /// Making an array a temporary is worth more inlining than anything else is. For that purpose a
  /// callee with loops may be large, and may allocate or release what its caller does not.
  enum class Purpose { Regions, Temporaries };

  CalleeInliner(llvm::ArrayRef<Kernel> kernels, llvm::FunctionAnalysisManager& analyses,
                bool optimizing, Purpose purpose = Purpose::Regions);

  /// The calls whose inlining may make a region, or show one the values that it works on.
  std::vector<llvm::CallBase*> worthwhileCalls(llvm::Function& function,
                                               const llvm::LoopInfo& loops);
  /// Inlines the calls, and those that they bring in, unless they go to helpers. Returns how many
  /// loads that adds.
  unsigned inlineAll(std::vector<llvm::CallBase*> calls);
  [[nodiscard]] bool madeUnused(const llvm::Function& function) const {
    return inlined_.contains(&function) && function.isDefTriviallyDead();
  }

  /// Null unless the callee is so small that LLVM would inline it anyway.
  [[nodiscard]] llvm::Function* smallCalleeOf(const llvm::CallBase& call) const;
  /// Returns the calls that this brings in.
  llvm::SmallVector<llvm::CallBase*, 8> inlineOnce(llvm::CallBase& call);

  [[nodiscard]] bool isNamedKernel(const llvm::Function& function) const {
    return namedKernels_.contains(&function);
  }
  /// Into the kernel, or into a region's copy.
  bool isInlined(const llvm::Instruction& instruction);
  /// Whether it is a call whose inlining into the kernel would bring a loop that can be a region.
  bool bringsLongLoops(const llvm::Instruction& instruction);
  /// Whether it is such a call, and allocates memory that outlives it. See `Purpose`.
  bool producesArray(const llvm::Instruction& instruction);
  /// Whether a call that cannot be inlined, and is not rare, keeps the loop from being a region.
  bool callsInEachIteration(const llvm::Loop& loop);
  /// Whether only some of its iterations could make such a call.
  bool hasSideCalls(const llvm::Loop& loop);
  /// Its instructions with everything inlined. Nothing if a call or its size keeps it from being a
  /// region.
  std::optional<unsigned> sizeIfClean(const llvm::Loop& loop);

  bool goesToHelper(const llvm::Instruction& instruction);
  /// Its instructions with everything inlined. Nothing unless it has a helper, a side call or a
  /// stack array, and no call keeps it from being a region.
  std::optional<unsigned> sizeWithHelpers(const llvm::Loop& loop);

private:
  /// Of code that does nothing opaque on its way to returning, but for side calls.
  struct Summary {
    unsigned size = 0;
    unsigned sizeWithoutHelpers = 0;
    /// The most instructions that it executes.
    double work = 0;
    /// Those of its helpers do not count.
    bool hasLoops = false;
    /// Some loop does enough work to be a region.
    bool hasLongLoops = false;
    /// It always returns, and computes only with values that the tree can hold.
    bool isSelfContained = true;
    bool isHelper = false;
    bool hasSideCalls = false;
    /// Some of it comes from another file, so the plain build would not inline it.
    bool hasImports = false;
    /// It allocates memory, and leaves the release to others.
    bool allocates = false;
    /// Only a loop may have any: see stack_arrays.h.
    bool hasStackArrays = false;
  };

  [[nodiscard]] unsigned scaled(unsigned size) const;
  [[nodiscard]] bool mayInline(const llvm::CallBase& call, const llvm::Function& callee) const;
  std::optional<Summary> summaryOfFunctionCalled(const llvm::CallBase& call);
  std::optional<Summary> summaryOfCallee(const llvm::Instruction& instruction);
  [[nodiscard]] bool isCleanHeapCall(const llvm::Instruction& instruction) const;
  /// Whether it is inlined, or is a heap call that counts as clean.
  bool isTransparent(const llvm::Instruction& instruction);
  bool addBlock(const llvm::BasicBlock& block, Summary& total);
  void addBlockWithSideCalls(const llvm::BasicBlock& block, Summary& total);
  void addLoopWork(llvm::Function& function, Summary& total);
  std::optional<Summary> summarize(llvm::Function& function);
  [[nodiscard]] bool mayBeHelper(const llvm::Function& function, const Summary& summary) const;
  bool repeatsAKernel(const llvm::Loop& loop);
  std::optional<Summary> summarize(const llvm::Loop& loop);

  llvm::FunctionAnalysisManager& analyses_;
  bool optimizing_;
  Purpose purpose_;
  llvm::SmallPtrSet<const llvm::Function*, 32> kernels_;
  llvm::SmallPtrSet<const llvm::Function*, 32> namedKernels_;
  llvm::SmallPtrSet<const llvm::Function*, 32> inlined_;
  llvm::DenseMap<const llvm::Function*, std::optional<Summary>> summaries_;
  /// The functions that are being summarized, from the first on.
  llvm::SmallVector<const llvm::Function*> open_;
  llvm::SmallPtrSet<const llvm::Function*, 4> recursive_;
};

} // namespace loopswap::embed
