// One LLVM function while it is emitted: the insertion point, the counters in scope, and the lanes
// that are active. The emitters of that function share it.
#pragma once

#include "passes/lower/variant_layout.h"

#include <llvm/IR/IRBuilder.h>

namespace loopswap {

/// A value is a vector only if it differs between lanes.
class FunctionBuilder {
public:
  using Value = llvm::Value;

  /// Inside a Vector loop. The counter's binding is its value in lane 0.
  struct Lanes {
    std::string counter;
    unsigned width = 1;
    Value* mask = nullptr; ///< Null while all are active.
    /// The last predicate that was evaluated with all lanes active.
    Value* ownMask = nullptr;
  };

  FunctionBuilder(const VariantLayout& layout, const std::string& name, llvm::FunctionType* type);

  [[nodiscard]] const VariantLayout& layout() const { return layout_; }
  [[nodiscard]] llvm::Function& function() const { return *function_; }
  llvm::IRBuilder<>& builder() { return builder_; }
  /// For what is computed once, ahead of everything else.
  llvm::IRBuilder<> atEntry() { return llvm::IRBuilder<>(entry_->getTerminator()); }
  llvm::BasicBlock* newBlock(const llvm::Twine& name) {
    return llvm::BasicBlock::Create(builder_.getContext(), name, function_);
  }

  llvm::Type* typeOf(Type type);
  /// Makes a vector of a value that is the same in all lanes.
  Value* spread(Value* value);
  Value* inputWord(std::uint32_t word);
  /// In 64 bits, unless a type is given.
  Value* emitAffine(const Affine& affine, llvm::Type* type = nullptr);
  Value* emitAcrossLanes(const Affine& affine, llvm::Type* type);
  /// A scalar condition becomes a branch around what `emit` emits, and a vector becomes its mask.
  void emitWhere(Value* condition, bool skipIfNoLane, const std::function<void()>& emit);

  // The prologue of the function sets these.
  Value* frame = nullptr;
  Value* scratch = nullptr;
  Value* threadScratch = nullptr;

  /// Parameters and counters, outermost first.
  std::vector<std::pair<std::string, Value*>> bindings;
  Lanes lanes;

private:
  const VariantLayout& layout_;
  llvm::Function* function_;
  llvm::BasicBlock* entry_;
  llvm::IRBuilder<> builder_;
};

} // namespace loopswap
