#include "passes/embed/variant_effects.h"

#include "passes/embed/representable.h"
#include "passes/embed/temporaries.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

/// As in VariantEffects::WrittenObject. The copy's own arrays and its outputs are left out.
SmallVector<std::optional<unsigned>> inputsBehind(const Value* address, const RegionCopy& region) {
  if (allocationBehind(*address) != nullptr) return {};
  SmallVector<const Value*> objects;
  getUnderlyingObjects(address, objects, nullptr, /*MaxLookup=*/0);
  SmallVector<std::optional<unsigned>> inputs;
  for (const Value* object : objects) {
    const auto* parameter = dyn_cast<Argument>(object);
    if (isa<AllocaInst>(object) || (parameter && parameter->getArgNo() == region.inputs.size()))
      continue;
    const bool passed = parameter && region.inputs[parameter->getArgNo()].source != Source::Derived;
    inputs.push_back(passed ? std::optional(parameter->getArgNo()) : std::nullopt);
  }
  return inputs;
}

const Value* addressWrittenBy(const Instruction& instruction) {
  if (const auto* fill = dyn_cast<MemIntrinsic>(&instruction)) return fill->getRawDest();
  return isa<StoreInst>(instruction) ? getLoadStorePointerOperand(&instruction) : nullptr;
}

const Value* addressReadBy(const Instruction& instruction) {
  if (const auto* copy = dyn_cast<MemTransferInst>(&instruction)) return copy->getRawSource();
  return isa<LoadInst>(instruction) ? getLoadStorePointerOperand(&instruction) : nullptr;
}

bool capturesPointer(const Instruction& instruction) {
  const auto* store = dyn_cast<StoreInst>(&instruction);
  return isa<PtrToIntInst>(instruction) ||
         (store != nullptr && store->getValueOperand()->getType()->isPointerTy());
}

} // namespace

VariantEffects effectsOfVariants(const RegionCopy& region) {
  VariantEffects effects;
  // `completeFrame` makes the loads that were hoisted, some of them through pointers it loaded.
  effects.readsElsewhere = any_of(region.inputs, [](const Input& input) {
    return input.source == Source::Derived && input.type->isPointerTy() && input.host != nullptr;
  });
  for (const Instruction& instruction : instructions(*region.copy)) {
    effects.captures |= capturesPointer(instruction);
    if (const Value* address = addressReadBy(instruction))
      effects.readsElsewhere |= is_contained(inputsBehind(address, region), std::nullopt);
    // A math call may set errno, which no input points to.
    effects.setsErrno |= maySetErrno(instruction);
    const Value* address = addressWrittenBy(instruction);
    if (address == nullptr) continue;
    for (const std::optional<unsigned> input : inputsBehind(address, region)) {
      // What the host stores there before the region must not be moved past it either.
      effects.readsElsewhere |= !input;
      if (const VariantEffects::WrittenObject write{input, instruction.getAAMetadata()};
          !is_contained(effects.writes, write))
        effects.writes.push_back(write);
    }
  }
  return effects;
}

} // namespace loopswap::embed
