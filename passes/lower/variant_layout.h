// What the functions of one variant have in common: the places of its scratch arrays, and which of
// its arrays cannot overlap.
#pragma once

#include "passes/tree/target.h"
#include "passes/tree/tree.h"

namespace llvm {
class MDNode;
class Module;
} // namespace llvm

namespace loopswap {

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
  /// Of the tree's check, if it has one. That is over before the body starts to use the scratch.
  std::unique_ptr<const VariantLayout> check;
};

} // namespace loopswap
