// Addresses, and loads and stores in each pattern of lanes (passes/tree/lanes.h).
#pragma once

#include "passes/lower/function_builder.h"

namespace loopswap {

class MemoryEmitter {
public:
  using Value = llvm::Value;
  /// Emits the part of an address that depends on data, which may itself hold loads.
  using IndirectEmitter = std::function<Value*(const Expr&)>;

  MemoryEmitter(FunctionBuilder& function, IndirectEmitter emitIndirect)
      : function_(function), builder_(function.builder()), tree_(function.layout().tree),
        emitIndirect_(std::move(emitIndirect)) {}

  Value* emitLoad(const Access& access);
  void emitStore(const Access& access, Value* value, bool nonTemporal);
  void emitPrefetch(const Access& access);
  /// Emits nothing and returns false where it does not apply.
  bool emitBlendedStore(const Statement& statement, Value* value);
  /// Must come before the function returns.
  void finishStreams();

private:
  Value* baseOf(const std::string& name);
  Value* addressOf(const Access& access);
  Value* laneAddresses(const Access& access);
  [[nodiscard]] std::int64_t laneStrideOf(const Access& access) const;
  Value* loadLanes(const Access& access, llvm::Type* element);
  Value* loadInterleaved(const Access& access, llvm::Type* element, Value* address);
  Value* lastActiveLane(Value* vector);
  void emitStreamingStore(const Access& access, Value* address, Value* vector);
  llvm::Instruction* tagged(llvm::Instruction* instruction, const Access& access);

  FunctionBuilder& function_;
  llvm::IRBuilder<>& builder_;
  const Tree& tree_;
  IndirectEmitter emitIndirect_;
  std::map<std::string, Value*> bases_;
  bool streamed_ = false;
};

} // namespace loopswap
