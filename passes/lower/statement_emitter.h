// Statements with their predicates, and the expressions in them. A subexpression that a statement
// uses twice is emitted once.
#pragma once

#include "passes/lower/memory_emitter.h"
#include "passes/lower/operation_emitter.h"
#include "passes/tree/running_extreme.h"

#include <span>
#include <unordered_map>

namespace loopswap {

class StatementEmitter {
public:
  using Value = llvm::Value;

  StatementEmitter(FunctionBuilder& function, OperationEmitter& operations, MemoryEmitter& memory)
      : function_(function), builder_(function.builder()), tree_(function.layout().tree),
        operations_(operations), memory_(memory) {}

  /// Emits the first node, which is a statement, and those after it that can share the test of its
  /// predicate. Returns how many it has emitted.
  std::size_t emitStatements(std::span<const NodePtr> nodes);
  Value* emitExpr(const Expr& expr);
  /// Must be called when a store or a new value of a counter may have changed an expression.
  void forgetValues() { values_.clear(); }
  /// Whether running with no lane active would be wrong, or slow enough to branch around.
  [[nodiscard]] bool needsAnActiveLane(std::span<const NodePtr> nodes) const;

private:
  [[nodiscard]] std::optional<RunningExtreme> extremeOf(const Statement& statement) const;
  void emitAssignment(const Statement& statement);

  FunctionBuilder& function_;
  llvm::IRBuilder<>& builder_;
  const Tree& tree_;
  OperationEmitter& operations_;
  MemoryEmitter& memory_;
  /// The values of the statement being emitted.
  std::unordered_map<const ExprNode*, Value*> values_;
};

} // namespace loopswap
