// The arrays that a region's loads and stores go to.
#pragma once

#include "passes/raise/values.h"

#include <llvm/Analysis/MemoryLocation.h>

namespace loopswap::raising {

class Arrays {
public:
  /// Refuses a region in which the address of a private array escapes.
  Arrays(const Analyses& analyses, AffineForms& forms, Values& values, Draft& draft);

  /// What a load or store accesses. The last subscript may still hold symbols.
  Access accessOf(const llvm::Instruction& instruction);
  /// What is stored to in order to take a side exit.
  Access sideExit();
  /// Notes a marker of the start of a private array's life, within the loop of that counter.
  void noteLifetimeStart(const llvm::Instruction& marker, const std::string& counter);
  /// Fills `Tree::distinct` from the accesses seen so far.
  void findDistinct();

private:
  struct AccessedLocation {
    llvm::MemoryLocation location;
    bool writes = false;
    bool operator==(const AccessedLocation&) const = default;
  };

  void checkPrivate(const llvm::AllocaInst& array);
  const std::string& declare(const llvm::Value* base, Array array, const char* suffix = "");
  const std::string& privateArray(const llvm::AllocaInst& array);
  std::optional<Access> rowOf(const llvm::Value* base);
  Access startOf(const llvm::Value* base, bool readsPointer);
  [[nodiscard]] bool areDistinct(const std::vector<AccessedLocation>& first,
                                 const std::vector<AccessedLocation>& second) const;

  const Analyses& analyses_;
  AffineForms& forms_;
  Values& values_;
  Draft& draft_;
  std::map<std::pair<const llvm::Value*, Storage>, std::string> names_;
  std::map<std::string, std::vector<AccessedLocation>> references_;
  std::set<const llvm::Value*> writtenBases_;
  bool storesPointers_ = false;
  bool scopesHoldThroughout_ = true;
};

} // namespace loopswap::raising
