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

class CalleeInliner {
public:
  CalleeInliner(const std::vector<Kernel>& kernels, llvm::FunctionAnalysisManager& analyses,
                bool optimizing);

  /// The calls whose inlining may make a region, or show one the values that it works on.
  std::vector<llvm::CallBase*> worthwhileCalls(llvm::Function& function,
                                               const llvm::LoopInfo& loops);
  /// Inlines the calls, and those that they bring in, unless they go to helpers. Returns how many
  /// loads that adds.
  unsigned inlineAll(std::vector<llvm::CallBase*> calls);
  [[nodiscard]] bool madeUnused(const llvm::Function& function) const {
    return inlined_.contains(&function) && function.isDefTriviallyDead();
  }

  bool goesToHelper(const llvm::Instruction& instruction);
  /// Its instructions with everything inlined. Nothing unless it calls a helper, and no call keeps
  /// it from being a region.
  std::optional<unsigned> sizeWithHelpers(const llvm::Loop& loop);

private:
  /// Of code that does nothing opaque on its way to returning.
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
  };

  [[nodiscard]] unsigned scaled(unsigned size) const;
  [[nodiscard]] bool mayInline(const llvm::CallBase& call, const llvm::Function& callee) const;
  std::optional<Summary> summaryOfFunctionCalled(const llvm::CallBase& call);
  std::optional<Summary> summaryOfCallee(const llvm::Instruction& instruction);
  bool addBlock(const llvm::BasicBlock& block, Summary& total);
  void addLoopWork(llvm::Function& function, Summary& total);
  std::optional<Summary> summarize(llvm::Function& function);
  [[nodiscard]] bool mayBeHelper(const llvm::Function& function, const Summary& summary) const;
  bool repeatsAKernel(const llvm::Loop& loop);
  std::optional<Summary> summarize(const llvm::Loop& loop);
  bool couldBecomeClean(const llvm::Loop& loop);

  llvm::FunctionAnalysisManager& analyses_;
  bool optimizing_;
  llvm::SmallPtrSet<const llvm::Function*, 32> kernels_;
  llvm::SmallPtrSet<const llvm::Function*, 32> namedKernels_;
  llvm::SmallPtrSet<const llvm::Function*, 32> inlined_;
  llvm::DenseMap<const llvm::Function*, std::optional<Summary>> summaries_;
};

} // namespace loopswap::embed
