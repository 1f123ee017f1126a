#include "passes/embed/add_slot.h"

#include "passes/embed/find_nests.h"
#include "passes/embed/runs.h"
#include "protocol/bitcode_pack.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Support/xxhash.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

// Positions among the fields of a slot and of a descriptor.
constexpr unsigned descriptorPosition = 3;
constexpr unsigned outerPosition = 4;
constexpr unsigned versionPosition = 0;
constexpr unsigned flagsPosition = 1;
constexpr unsigned namesPosition = 9;
constexpr unsigned bitcodePosition = 10;

GlobalVariable& descriptorOf(const GlobalVariable& slot) {
  return *cast<GlobalVariable>(slot.getInitializer()->getOperand(descriptorPosition));
}

template <class Field> Field& fieldOf(const GlobalVariable& descriptor, unsigned position) {
  return *cast<Field>(descriptor.getInitializer()->getOperand(position));
}

void setField(GlobalVariable& descriptor, unsigned position, Constant* value) {
  SmallVector<Constant*> fields;
  for (Value* field : descriptor.getInitializer()->operand_values())
    fields.push_back(cast<Constant>(field));
  fields[position] = value;
  descriptor.setInitializer(ConstantStruct::getAnon(fields));
}

Constant* addText(Module& module, StringRef text) {
  return addPrivateConstant(module, ConstantDataArray::getString(module.getContext(), text),
                            "loopswap.text");
}

/// Nothing else would remove it at -O0.
void eraseIfUnused(GlobalVariable& constant) {
  constant.removeDeadConstantUsers();
  if (!constant.use_empty()) return;
  SmallSetVector<GlobalVariable*, 16> parts;
  for (Value* part : constant.getInitializer()->operand_values())
    parts.insert(cast<GlobalVariable>(part));
  constant.eraseFromParent();
  for (GlobalVariable* part : parts) eraseIfUnused(*part);
}

std::uint32_t flagsOf(const RegionCopy& region) {
  const bool strict = any_of(instructions(*region.copy), [](const Instruction& instruction) {
    return isa<BinaryOperator, FCmpInst, CallInst>(instruction) &&
           isa<FPMathOperator>(instruction) && !instruction.hasAllowReassoc();
  });
  const bool free = any_of(instructions(*region.copy), [](const Instruction& instruction) {
    return isa<FPMathOperator>(instruction) &&
           (instruction.hasAllowReassoc() || instruction.hasAllowReciprocal() ||
            instruction.hasApproxFunc());
  });
  return (free ? protocol::RoundsFreely : 0U) | (region.maySkipWork ? protocol::MaySkipWork : 0U) |
         (region.kernel->fast ? protocol::FastMathRequested : 0U) |
         (region.isRun ? protocol::IsRun : 0U) | (strict ? 0U : protocol::ToleratesFlushing) |
         (region.innerPlaces.empty() ? 0U : protocol::HasInnerPlaces) | protocol::HasSizeUses;
}

/// An array of protocol::MathFunction.
Constant* addMathFunctions(Module& module, const RegionCopy& region) {
  if (region.mathFunctions.empty()) return nullptr;
  SmallVector<Constant*> entries;
  for (Function* function : region.mathFunctions)
    entries.push_back(ConstantStruct::getAnon({addText(module, function->getName()), function}));
  return addPrivateConstant(module, ConstantStruct::getAnon(entries), "loopswap.functions");
}

/// Field for field a protocol::RegionDescriptor, or a protocol::RunDescriptor.
Constant* addDescriptor(Module& module, const RegionCopy& region) {
  LLVMContext& context = module.getContext();
  IRBuilder<> values(context);
  SmallVector<std::uint8_t> roles;
  SmallVector<std::uint8_t> uses;
  SmallVector<Constant*> names;
  for (const Input& input : region.inputs) {
    roles.push_back(static_cast<std::uint8_t>(input.role));
    uses.push_back(static_cast<std::uint8_t>(input.use));
    names.push_back(addText(module, input.name));
  }
  const ArrayRef<std::uint8_t> bytes = arrayRefFromStringRef(region.bitcode);
  GlobalVariable* bitcode =
      addPrivateConstant(module, ConstantDataArray::get(context, bytes), "loopswap.bitcode");
  bitcode->setAlignment(Align(4));
  const XXH128_hash_t hash = xxh3_128bits(bytes);
  const auto orNull = [&](Constant* function) {
    return function != nullptr ? function : Constant::getNullValue(values.getPtrTy());
  };
  Constant* nameTable = ConstantArray::get(ArrayType::get(values.getPtrTy(), names.size()), names);
  SmallVector<Constant*> fields = {
      values.getInt32(protocol::regionAbiVersion),
      values.getInt32(flagsOf(region)),
      addText(module, region.kernelName),
      addText(module, fileOf(*region.kernel->function)),
      values.getInt32(region.line),
      values.getInt32(region.inputs.size()),
      values.getInt32(region.outputCount),
      values.getInt32(region.loopDepth),
      addPrivateConstant(module, ConstantDataArray::get(context, roles), "loopswap.roles"),
      addPrivateConstant(module, nameTable, "loopswap.names"),
      bitcode,
      values.getInt64(bytes.size()),
      values.getInt64(hash.low64),
      values.getInt64(hash.high64),
      orNull(region.completeFrame),
      orNull(region.estimateWork),
      orNull(addMathFunctions(module, region)),
      values.getInt64(region.mathFunctions.size()),
      addPrivateConstant(module, ConstantDataArray::get(context, uses), "loopswap.uses"),
      orNull(region.innerPlaces.empty() ? nullptr : addText(module, region.innerPlaces))};
  if (region.isRun) {
    const protocol::RunLines lines = linesOfRun(*region.nest);
    fields.append({values.getInt32(lines.first), values.getInt32(lines.last)});
  }
  return addPrivateConstant(module, ConstantStruct::getAnon(fields), "loopswap.descriptor");
}

} // namespace

SmallVector<unsigned> testedSizesOf(const RegionCopy& region) {
  // Each costs every call an instruction.
  constexpr unsigned mostTested = 2;
  SmallVector<unsigned> sizes;
  for (const auto [index, input] : enumerate(region.inputs))
    if (sizes.size() < mostTested && index < protocol::testableInputs &&
        input.source == Source::Value && input.type->isIntegerTy() &&
        (input.role == protocol::InputRole::Size || input.role == protocol::InputRole::Bound) &&
        !input.type->isIntegerTy(1))
      sizes.push_back(index);
  return sizes;
}

GlobalVariable* addSlot(Module& module, const RegionCopy& region, GlobalVariable* outer) {
  IRBuilder<> values(module.getContext());
  std::uint32_t tested = 0;
  for (const unsigned input : testedSizesOf(region)) tested |= 1U << input;
  SmallVector<Constant*> fields = {values.getInt32(1), values.getInt32(tested),
                                   Constant::getNullValue(values.getPtrTy()),
                                   addDescriptor(module, region)};
  if (outer != nullptr) fields.push_back(outer);
  Constant* initial = ConstantStruct::getAnon(fields);
  auto* slot = new GlobalVariable(module, initial->getType(), false, GlobalValue::PrivateLinkage,
                                  initial, "loopswap.slot");
  if (outer != nullptr) addFlag(*slot, protocol::IsInnerRegion);
  return slot;
}

void addFlag(GlobalVariable& slot, protocol::RegionFlag flag) {
  const auto& flags = fieldOf<ConstantInt>(descriptorOf(slot), flagsPosition);
  setField(descriptorOf(slot), flagsPosition,
           ConstantInt::get(flags.getType(), flags.getZExtValue() | flag));
}

GlobalVariable* outerSlotOf(const GlobalVariable& slot) {
  return cast_or_null<GlobalVariable>(slot.getInitializer()->getAggregateElement(outerPosition));
}

StringRef bitcodeOf(const GlobalVariable& slot) {
  const auto& bitcode = fieldOf<GlobalVariable>(descriptorOf(slot), bitcodePosition);
  return cast<ConstantDataArray>(bitcode.getInitializer())->getRawDataValues();
}

void packDescriptor(GlobalVariable& slot, GlobalVariable& pack) {
  GlobalVariable& descriptor = descriptorOf(slot);
  auto& bitcode = fieldOf<GlobalVariable>(descriptor, bitcodePosition);
  auto& nameTable = fieldOf<GlobalVariable>(descriptor, namesPosition);
  SmallVector<StringRef> names;
  for (const Value* text : nameTable.getInitializer()->operand_values())
    names.push_back(
        cast<ConstantDataArray>(cast<GlobalVariable>(text)->getInitializer())->getAsCString());
  setField(descriptor, versionPosition,
           IRBuilder<>(slot.getContext()).getInt32(protocol::packedRegionAbiVersion));
  setField(descriptor, namesPosition, addText(*slot.getParent(), join(names, StringRef("\0", 1))));
  setField(descriptor, bitcodePosition, &pack);
  eraseIfUnused(nameTable);
  eraseIfUnused(bitcode);
}

GlobalVariable* addPrivateConstant(Module& module, Constant* value, const char* name) {
  auto* global =
      new GlobalVariable(module, value->getType(), true, GlobalValue::PrivateLinkage, value, name);
  global->setUnnamedAddr(GlobalValue::UnnamedAddr::Global);
  return global;
}

} // namespace loopswap::embed
