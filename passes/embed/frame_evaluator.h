// Emits code that works out, from a frame, values that the region itself would compute.
#pragma once

#include "passes/embed/region.h"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/InstSimplifyFolder.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>

namespace loopswap::embed {

/// The copy's control flow does not change while these live.
struct CopyAnalyses {
  /// Also puts the copy in LCSSA form.
  CopyAnalyses(llvm::Function& copy, llvm::TargetLibraryInfo& library);
  /// Whether the loop and those inside it are known to end.
  bool ends(const llvm::Loop& loop);

  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;
  llvm::AssumptionCache assumptions;
  llvm::ScalarEvolution evolution;
};

/// A value in the evaluator's function.
struct Evaluated {
  llvm::Value* value = nullptr;
  /// An i1, false if the value comes from a load that was skipped.
  llvm::Value* valid = nullptr;
  /// The depth of the outermost loop whose iteration matters.
  unsigned outermostLoop = std::numeric_limits<unsigned>::max();
};

/// The iteration of every loop at which values are taken.
enum class Iteration : std::uint8_t { First, Middle };

/// Owns a new function of the host's module, `result name(Word* frame)`, of one basic block.
class FrameEvaluator {
public:
  FrameEvaluator(const RegionCopy& region, CopyAnalyses& analyses, llvm::Type* result,
                 const char* name);

  /// Also forgets what was evaluated.
  void chooseIteration(Iteration iteration);
  /// Gives a derived input its value; the others are read from the frame.
  void define(unsigned input, const Evaluated& value) { derived_[input] = value; }
  /// Until `trustAll`, whatever depends on this input is valid only if the i1 `condition` holds.
  void trustIf(unsigned input, llvm::Value* condition);
  /// Until `trustAll`, nothing that depends on this input can be evaluated.
  void distrust(unsigned input);
  void trustAll();

  /// Empty if the value depends on memory or on the path taken. The code cannot trap.
  std::optional<Evaluated> evaluate(llvm::Value* value);
  /// For a count of the loop's iterations, from scalar evolution.
  std::optional<Evaluated> evaluateCount(const llvm::SCEV* count, const llvm::Loop& loop);

  llvm::IRBuilderBase& builder() { return builder_; }
  [[nodiscard]] llvm::Value* frame() const { return function_->getArg(0); }
  llvm::Function* finish(llvm::Value* result);
  void discard();

private:
  std::optional<Evaluated> evaluateAnew(llvm::Instruction& instruction);
  std::optional<Evaluated> evaluatePhi(llvm::PHINode& phi);
  std::optional<Evaluated> evaluate(const llvm::SCEV* expression, const llvm::Loop* scope);
  llvm::Value* combine(const llvm::SCEV& expression, llvm::ArrayRef<llvm::Value*> operands);
  /// Empty for the first iteration.
  std::optional<Evaluated> iterationOf(const llvm::Loop& loop);
  void dependOn(Evaluated& result, const Evaluated& operand);

  const RegionCopy& region_;
  CopyAnalyses& analyses_;
  llvm::Function* function_;
  llvm::IRBuilder<llvm::InstSimplifyFolder> builder_;
  Iteration iteration_ = Iteration::First;
  llvm::DenseMap<unsigned, Evaluated> derived_;
  llvm::DenseSet<unsigned> distrusted_;
  llvm::DenseMap<unsigned, llvm::Value*> trustedIf_;
  llvm::DenseMap<const llvm::Value*, std::optional<Evaluated>> values_;
  llvm::DenseMap<const llvm::Loop*, std::optional<Evaluated>> iterations_;
};

} // namespace loopswap::embed
