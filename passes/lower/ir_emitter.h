// The state of one function being emitted, and the parts of lowering that share it.
#pragma once

#include "passes/tree/reduction.h"
#include "passes/tree/target.h"
#include "passes/tree/tree.h"

#include <llvm/IR/IRBuilder.h>

#include <span>
#include <unordered_map>

namespace loopswap {

/// What the functions of one variant have in common.
struct VariantLayout {
  VariantLayout(const Tree& lowered, const Target& cpu, llvm::Module& into);

  const Tree& tree;
  const Target& target;
  llvm::Module& module;
  std::map<std::string, std::uint64_t> scratchOffsets;
  std::uint64_t scratchBytes = 0;
  std::uint64_t threadScratchBytes = 0;
  /// For each array, its own alias scope and those it cannot overlap.
  std::map<std::string, std::pair<llvm::MDNode*, llvm::MDNode*>> aliasScopes;
};

/// A value is a vector only if it differs between lanes.
class IrEmitter {
public:
  IrEmitter(const VariantLayout& layout, const std::string& name, llvm::FunctionType* type);

  void emitVariant();

private:
  using Value = llvm::Value;

  /// Inside a Vector loop. The counter's binding is its value in lane 0.
  struct Lanes {
    std::string counter;
    unsigned width = 1;
    Value* mask = nullptr; ///< Null while all are active.
    /// The last predicate that was evaluated with all lanes active.
    Value* ownMask = nullptr;
  };

  // emit_control.cpp
  void emitBody(const Body& body);
  void emitLoop(const Loop& loop);
  void emitCounted(const Loop& loop, Value* first, Value* last);
  [[nodiscard]] bool surelyRuns(const Loop& loop) const;
  void emitWhile(const Loop& loop);
  void emitParallel(const Loop& loop);
  void emitParallelBody(const Loop& loop, const std::vector<std::string>& captured);
  void emitIteration(const Loop& loop, Value* counter);
  void emitWhere(Value* condition, bool skipIfNoLane, const std::function<void()>& emit);
  void emitStatements(std::span<const NodePtr> samePredicate);
  [[nodiscard]] bool needsAnActiveLane(std::span<const NodePtr> nodes) const;
  Value* boundOf(const Loop& loop, std::int64_t sign);
  Value* conditionOf(const Constraints& constraints);
  llvm::Type* typeThatHolds(const Constraints& constraints);
  void finishStreams();

  // emit_expr.cpp
  Value* emitExpr(const Expr& expr);
  Value* emitOperation(const ExprNode& node, std::vector<Value*> operands);
  Value* emitCall(const ExprNode& node, const std::vector<Value*>& operands);
  Value* emitVectorMath(const ExprNode& node, const std::vector<Value*>& operands);
  Value* emitLibraryCall(const ExprNode& node, const std::string& name,
                         const std::vector<Value*>& operands);
  Value* emitSquareRootSettingErrno(Value* operand);
  void noteDomainError(Value* nonZeroIfSeen);
  Value* sawDomainError();
  /// In 64 bits, unless a type is given.
  Value* emitAffine(const Affine& affine, llvm::Type* type = nullptr);
  Value* emitAcrossLanes(const Affine& affine, llvm::Type* type);
  Value* reduceLanes(ReductionKind kind, Value* vector);
  Value* inputWord(std::uint32_t word);
  Value* spread(Value* value);
  llvm::Type* typeOf(Type type);

  // emit_memory.cpp
  Value* emitLoad(const Access& access);
  void emitAssignment(const Statement& statement);
  void emitStore(const Access& access, Value* value, bool nonTemporal);
  bool emitBlendedStore(const Statement& statement, Value* value);
  void emitStreamingStore(const Access& access, Value* address, Value* vector);
  bool emitTransposedCopy(const Loop& unrolled);
  void emitPrefetch(const Access& access);
  Value* loadLanes(const Access& access, llvm::Type* element);
  Value* loadInterleaved(const Access& access, llvm::Type* element, Value* address);
  Value* addressOf(const Access& access);
  Value* laneAddresses(const Access& access);
  Value* baseOf(const std::string& name);
  Value* lastActiveLane(Value* vector);
  llvm::Instruction* tagged(llvm::Instruction* instruction, const Access& access);
  [[nodiscard]] std::int64_t laneStrideOf(const Access& access) const;

  /// For what is computed once, ahead of everything else.
  llvm::IRBuilder<> atEntry() { return llvm::IRBuilder<>(entry_->getTerminator()); }
  llvm::BasicBlock* newBlock(const llvm::Twine& name) {
    return llvm::BasicBlock::Create(builder_.getContext(), name, function_);
  }

  const VariantLayout& layout_;
  const Tree& tree_;
  llvm::Function* function_;
  llvm::BasicBlock* entry_;
  llvm::IRBuilder<> builder_;
  Value* frame_ = nullptr;
  Value* context_ = nullptr;
  Value* scratch_ = nullptr;
  Value* threadScratch_ = nullptr;
  /// Parameters and counters, outermost first.
  std::vector<std::pair<std::string, Value*>> bindings_;
  /// The counters around that were read from 64-bit data, and so may be as large as any.
  std::vector<std::string> wideCounters_;
  /// The conditions of the guards around, outermost first.
  std::vector<const Constraints*> guards_;
  std::map<std::string, Value*> bases_;
  Lanes lanes_;
  /// The values of the statement being emitted.
  std::unordered_map<const ExprNode*, Value*> values_;
  /// Non-zero once a square root has seen a negative number; one for each type of operand.
  std::vector<llvm::AllocaInst*> domainErrors_;
  bool streamed_ = false;
};

} // namespace loopswap
