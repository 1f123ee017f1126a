// Whether a call of the region gets to a block, as far as its frame can tell.
#pragma once

#include "passes/embed/frame_evaluator.h"

namespace loopswap::embed {

/// Both are i1 values in the evaluator's function.
struct ReachCondition {
  /// The block runs in the evaluator's iteration.
  llvm::Value* certain = nullptr;
  /// False only if the block never runs. Meaningful for the first iteration alone.
  llvm::Value* possible = nullptr;
  /// The two always agree.
  bool decided = false;
};

class Reachability {
public:
  Reachability(FrameEvaluator& evaluator, CopyAnalyses& analyses)
      : evaluator_(evaluator), analyses_(analyses) {}

  ReachCondition of(llvm::BasicBlock& block);

private:
  ReachCondition compute(llvm::BasicBlock& block);
  bool alwaysFollows(llvm::BasicBlock& from, llvm::BasicBlock& to);
  std::optional<Evaluated> takesEdge(llvm::BasicBlock& from, llvm::BasicBlock& to);
  bool firstChoiceIsFinal(llvm::BasicBlock& from, llvm::BasicBlock& to, const Evaluated& taken);

  FrameEvaluator& evaluator_;
  CopyAnalyses& analyses_;
  llvm::DenseMap<const llvm::BasicBlock*, ReachCondition> known_;
};

} // namespace loopswap::embed
