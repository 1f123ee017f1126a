#include "passes/embed/embed_tables.h"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

constexpr std::uint64_t largestEmbeddedTable = 4096;

Constant* contentsOfGlobal(Value* pointer) {
  auto* global = dyn_cast<GlobalVariable>(pointer);
  return global != nullptr && global->isConstant() && global->hasDefinitiveInitializer()
             ? global->getInitializer()
             : nullptr;
}

/// Of a local array that is only read, once it has been copied whole from a constant.
Constant* contentsOfLocal(AllocaInst& local) {
  MemCpyInst* initializer = nullptr;
  SmallVector<Value*> pending = {&local};
  while (!pending.empty())
    for (User* user : pending.pop_back_val()->users()) {
      auto* copy = dyn_cast<MemCpyInst>(user);
      if (copy != nullptr && copy->getRawDest() == &local && initializer == nullptr)
        initializer = copy;
      else if (isa<GetElementPtrInst>(user))
        pending.push_back(user);
      else if (!isa<LoadInst, LifetimeIntrinsic>(user))
        return nullptr;
    }
  if (initializer == nullptr) return nullptr;
  const auto* length = dyn_cast<ConstantInt>(initializer->getLength());
  const auto bytes = local.getAllocationSize(local.getDataLayout());
  return length != nullptr && bytes && length->equalsInt(bytes->getKnownMinValue())
             ? contentsOfGlobal(initializer->getRawSource())
             : nullptr;
}

bool holdsOnlyNumbers(const Constant& contents) {
  return isa<ConstantData>(contents) ||
         (isa<ConstantAggregate>(contents) && all_of(contents.operands(), [](const Value* part) {
            return holdsOnlyNumbers(*cast<Constant>(part));
          }));
}

} // namespace

void embedTables(RegionCopy& region) {
  Module& module = *region.module;
  IRBuilder<> values(module.getContext());
  for (const auto& [index, input] : enumerate(region.inputs)) {
    if (input.source != Source::Value && input.source != Source::Shadow) continue;
    Value* host = input.host;
    auto* local = dyn_cast<AllocaInst>(host);
    Constant* contents = local != nullptr ? contentsOfLocal(*local) : contentsOfGlobal(host);
    if (contents == nullptr) continue;
    // Nothing that is written can overlap it.
    region.copy->addParamAttr(index, Attribute::NoAlias);
    if (module.getDataLayout().getTypeStoreSize(contents->getType()) > largestEmbeddedTable ||
        !holdsOnlyNumbers(*contents))
      continue;
    module.getOrInsertNamedMetadata(protocol::tablesMetadataName)
        ->addOperand(
            MDNode::get(module.getContext(), {ConstantAsMetadata::get(values.getInt32(index)),
                                              ConstantAsMetadata::get(contents)}));
  }
}

} // namespace loopswap::embed
