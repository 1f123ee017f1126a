// What the host's compiler knows about the memory that a nest touches.
#pragma once

#include "passes/embed/plugin_interface.h"

#include <llvm/Analysis/AliasAnalysis.h>

namespace llvm {
class AllocaInst;
class Loop;
} // namespace llvm

namespace loopswap::embed {

/// A scalar in a local or global variable that no other access of the nest conflicts with, so that
/// it can be passed by value.
struct ScalarCell {
  llvm::Value* variable = nullptr;
  std::int64_t offset = 0;
  llvm::Type* type = nullptr;
  std::vector<llvm::Instruction*> accesses;
  bool written = false;
};

/// In bytes.
inline constexpr std::uint64_t largestPrivateArray = 16384;

enum class LocalUse : std::uint8_t {
  Private,  ///< No value enters or leaves the nest in it: the copy has its own.
  Shadowed, ///< Small, and its address goes nowhere: copied in and out.
  ByAddress,
};

enum class Readable : std::uint8_t { Unknown, IfBaseIsNotNull, Always };

struct LoadFacts {
  /// The stores and block operations of the nest that may write there.
  llvm::SmallVector<const llvm::Instruction*, 0> writers;
  /// The nest seems to write there, so a guard that it does not would only fail.
  bool likelyWritten = false;
  bool needsWatching = true;
  Readable readable = Readable::Unknown;

  [[nodiscard]] bool provenUnwritten() const { return writers.empty(); }
};

class HostMemory {
public:
  HostMemory(llvm::Loop& nest, llvm::FunctionAnalysisManager& analyses, Language language);

  std::vector<ScalarCell> findCells();
  [[nodiscard]] LocalUse useOf(const llvm::AllocaInst& local) const;
  [[nodiscard]] bool startsLifetimeInside(const llvm::AllocaInst& local) const;
  bool writes(const llvm::Value& object);
  bool mayBeWritten(const llvm::LoadInst& load);
  /// Passed by reference, as to an OpenMP body, and a guard can tell whether the nest writes it.
  bool isSharedScalar(llvm::LoadInst& load);
  LoadFacts factsOf(llvm::LoadInst& load);
  /// What may have written there before the load, in the first iteration of its loops.
  llvm::SmallVector<const llvm::Instruction*> writersBefore(const llvm::LoadInst& load);
  /// Whether `pointer` is apart from `others` and from every pointer that the nest loads.
  bool isDistinct(const llvm::Value& pointer, llvm::ArrayRef<const llvm::Value*> others);

private:
  struct HostAccess {
    llvm::Instruction* instruction;
    llvm::MemoryLocation location;
    bool writes;
  };

  [[nodiscard]] llvm::MemoryLocation acrossIterations(llvm::MemoryLocation location) const;
  bool canPassByValue(const ScalarCell& cell);
  [[nodiscard]] bool holdsNothingAtEntry(const llvm::AllocaInst& local) const;
  [[nodiscard]] bool storesIndirectly() const;
  [[nodiscard]] Readable readabilityOf(llvm::LoadInst& load) const;

  llvm::Loop& nest_;
  llvm::BatchAAResults aliases_;
  const llvm::DominatorTree& dominators_;
  const llvm::DataLayout& layout_;
  Language language_;
  bool declaresScopes_;
  std::vector<HostAccess> accesses_;
  bool setsErrno_ = false;
  std::optional<bool> storesIndirectly_;
};

} // namespace loopswap::embed
