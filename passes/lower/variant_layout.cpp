#include "passes/lower/variant_layout.h"

#include "passes/tree/error.h"
#include "protocol/variant_entry.h"

#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>

namespace loopswap {

VariantLayout::VariantLayout(const Tree& lowered, const Target& cpu, llvm::Module& into)
    : tree(lowered), target(cpu), module(into) {
  llvm::MDBuilder metadata(module.getContext());
  llvm::MDNode* domain = metadata.createAliasScopeDomain("arrays");
  std::map<std::string, llvm::Metadata*> scopes;
  for (const auto& [name, array] : tree.arrays) {
    if (array.storage == Storage::Local)
      throw Error(Error::Kind::Bug, name + " has no storage assigned");
    if (array.storage != Storage::Register) scopes[name] = metadata.createAliasScope(name, domain);
    if (array.storage != Storage::Scratch) continue;
    std::uint64_t& used = array.perThread ? threadScratchBytes : scratchBytes;
    scratchOffsets[name] = used;
    used += llvm::alignTo(static_cast<std::uint64_t>(array.bytes), protocol::scratchAlignment);
  }
  for (const auto& [name, scope] : scopes) {
    std::vector<llvm::Metadata*> others;
    for (const auto& [otherName, other] : scopes)
      if (!tree.mayOverlap(name, otherName)) others.push_back(other);
    aliasScopes[name] = {llvm::MDNode::get(module.getContext(), scope),
                         llvm::MDNode::get(module.getContext(), others)};
  }
  if (!tree.check) return;
  check = std::make_unique<const VariantLayout>(*tree.check, cpu, into);
  scratchBytes = std::max(scratchBytes, check->scratchBytes);
}

} // namespace loopswap
