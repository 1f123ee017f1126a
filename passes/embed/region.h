// A region while it is being made: a nest in the host, its copy, and the frame between them.
#pragma once

#include "passes/embed/select_kernels.h"
#include "protocol/embedded_region.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ValueHandle.h>

#include <unordered_map>

namespace llvm {
class Loop;
}

namespace loopswap::embed {

enum class Source : std::uint8_t {
  Value,   ///< The host passes `host`.
  Cell,    ///< The host loads it from `offset` bytes into `host`, whose address it keeps to itself.
  Shadow,  ///< The host passes the address of a copy of its local array `host`.
  Derived, ///< completeFrame works it out from other inputs.
};

struct Input {
  Source source = Source::Value;
  llvm::Type* type = nullptr;
  std::string name;
  /// Null for a derived input that was not loaded, and otherwise that load.
  llvm::WeakTrackingVH host;
  std::int64_t offset = 0;
  /// The region writes the cell or the shadow. A cell's last value is output `cellOutput`.
  bool written = false;
  unsigned cellOutput = 0;
  /// Differs from one thread, or one iteration of a loop of the host, to the next.
  bool varies = false;
  /// Nothing that this pointer reaches is reached through another.
  bool distinct = false;
  protocol::InputRole role = protocol::InputRole::Data;
  protocol::SizeUse use = protocol::SizeUse::Shapes;
  /// Stands for the input in the copy, until the copy gets its parameters.
  llvm::Instruction* placeholder = nullptr;
};

struct WatchedInput {
  unsigned addressInput = 0;
  unsigned bytes = 0;
  bool provenUnwritten = false;
};

struct Exit {
  llvm::BasicBlock* block = nullptr;
  /// The block's phis are the outputs from this one on.
  unsigned firstOutput = 0;
};

struct RegionCopy {
  const Kernel* kernel = nullptr;
  llvm::Loop* nest = nullptr;
  llvm::BasicBlock* header = nullptr;
  /// The preheader's jump to the header.
  llvm::Instruction* entrance = nullptr;
  std::vector<Exit> exits; ///< Exit number 1 comes first.
  std::string kernelName;  ///< See `kernelNameFor`.
  unsigned line = 0;
  bool isRun = false;
  std::string innerPlaces; ///< As in the descriptor.
  unsigned loopDepth = 0;
  unsigned instructionCount = 0;

  std::unique_ptr<llvm::Module> module;
  /// Its entry block holds the placeholders and what is computed from them alone.
  llvm::Function* copy = nullptr;
  /// From the copy's loads to the host's.
  std::unordered_map<const llvm::Value*, llvm::LoadInst*> hostLoads;
  /// From the host's stores and block operations to the copy's, which may have been removed since.
  llvm::MapVector<const llvm::Instruction*, llvm::WeakVH> copiedWrites;

  std::vector<Input> inputs;
  unsigned outputCount = 0;
  std::vector<WatchedInput> watched;

  /// In the host's module. Either may be null.
  llvm::Function* completeFrame = nullptr;
  llvm::Function* estimateWork = nullptr;
  bool maySkipWork = false;
  llvm::SmallVector<llvm::Function*, 0> mathFunctions;
  std::string bitcode;

  /// The name itself, or with a suffix ".2", ".3" and so on if an input has it.
  [[nodiscard]] std::string unusedName(const std::string& stem) const;
  /// Makes its placeholder and its name unique, and returns its index.
  unsigned addInput(Input input);
  [[nodiscard]] std::optional<unsigned> inputOf(const llvm::Value* placeholder) const;
  /// Whether a value of the copy is the same throughout a call.
  [[nodiscard]] bool isInvariant(const llvm::Value* value) const;
  /// Whether an invariant value of the copy is computed from an input that varies.
  [[nodiscard]] bool varies(const llvm::Value* value) const;
};

/// Integer or pointer arithmetic that cannot trap, and so may be done early.
bool isIndexArithmetic(const llvm::Instruction& instruction);

/// The operand that gives the size of a temporary or of a private array; null for any other
/// instruction of a copy.
const llvm::Value* allocatedSizeOf(const llvm::Instruction& instruction);

/// Removes the instructions whose results nothing needs, cycles of phis too.
void removeDeadCode(llvm::Function& function);

llvm::Value* addressOfWord(llvm::IRBuilderBase& builder, llvm::Value* frame, unsigned word);
/// An i64 or a pointer, as a frame holds the value.
llvm::Value* toWord(llvm::IRBuilderBase& builder, llvm::Value* value);
llvm::Value* loadWord(llvm::IRBuilderBase& builder, llvm::Type* type, llvm::Value* frame,
                      unsigned word);

} // namespace loopswap::embed
