// Lowering turns a finished tree into machine code. It decides nothing: the tree says what is
// unrolled, what is a vector and what lives in registers. The emitters write that down as LLVM IR,
// and LLVM runs only clean-up passes over it, since its own vectorizer and loop passes could change
// a result.
//
// emit_variant.cpp walks the loops and guards of each function. It leaves their constraints to
// BoundsEmitter and their statements to StatementEmitter, which in turn uses OperationEmitter for
// arithmetic and MemoryEmitter for loads and stores. All of them write through one FunctionBuilder.
#pragma once

#include "passes/tree/target.h"
#include "passes/tree/tree.h"

namespace loopswap {

const Target& hostTarget();
/// Lets one machine test the code for both kinds of x86 processor.
Target hostTargetWithoutAvx512();

enum class CodeForm : std::uint8_t { Object, Assembly, LlvmIr };

struct LoweredCode {
  /// Defines the function that protocol/variant_entry.h describes.
  std::string bytes;
  std::uint64_t scratchBytes = 0;
  std::uint64_t threadScratchBytes = 0;
};

struct CodeOptions {
  CodeForm form = CodeForm::Object;
  std::string kernel;
  /// If it is given, the code has a line table.
  std::string sourceFile;
};

/// The LLVM module of one variant. passes/pipeline.cpp calls the steps in order.
class VariantModule {
public:
  /// Emits the IR and verifies it. The tree may have no Local: see `assignStorage`.
  VariantModule(const Tree& tree, const Target& target, const CodeOptions& options);
  ~VariantModule();

  void cleanUp();
  /// Works around faults of the back end: see fence_masked_accesses.h.
  void fenceMaskedAccesses();
  LoweredCode generateCode() &&;

  [[nodiscard]] std::string print() const;
  /// Throws a Bug error if the IR is malformed.
  void verify() const;

private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

} // namespace loopswap
