#include "passes/embed/component_names.h"

#include "passes/embed/source_names.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

/// The type "_QMgridTcell" lists its components in "_QMgridEXcXcell".
constexpr StringLiteral componentTableMark = "EXcX";

bool isDescriptor(const Type* type) {
  const auto* fields = dyn_cast<StructType>(type);
  return fields != nullptr && fields->isLiteral() && fields->getNumElements() >= 8 &&
         fields->getElementType(7)->isArrayTy();
}

bool isDerivedType(const Type* type) {
  const auto* fields = dyn_cast<StructType>(type);
  return fields != nullptr && fields->hasName() && fields->getName().starts_with("_Q") &&
         fields->isSized();
}

/// A descriptor is an address, a header, and three words for each dimension.
std::string descriptorField(std::uint64_t offset) {
  constexpr std::uint64_t firstDimension = 24;
  constexpr std::array fields = {"lower", "extent", "stride"};
  if (offset < firstDimension) return offset == 0 ? "" : "header";
  const std::uint64_t word = (offset - firstDimension) / 8;
  return fields[word % 3] + std::to_string(word / 3 + 1);
}

/// An entry of the table starts with a descriptor of its name, and its only 64-bit integer is its
/// offset.
StringRef componentNameAt(std::uint64_t offset, const StructType& type, const Module& module) {
  const auto [scope, name] = type.getName().rsplit('T');
  const GlobalVariable* table = module.getNamedGlobal((scope + componentTableMark + name).str());
  if (table == nullptr || !table->hasInitializer()) return {};
  const auto isOffset = [&](const Value* field) {
    return field->getType()->isIntegerTy(64) && isa<ConstantInt>(field) &&
           cast<ConstantInt>(field)->equalsInt(offset);
  };
  for (const Value* entry : table->getInitializer()->operand_values())
    if (const auto* fields = dyn_cast<ConstantStruct>(entry);
        fields != nullptr && any_of(fields->operand_values(), isOffset))
      if (const auto* text = dyn_cast<ConstantStruct>(fields->getOperand(0)))
        if (StringRef found; getConstantStringInfo(text->getOperand(0), found)) return found;
  return {};
}

Type* withoutArrays(Type* type) {
  while (type->isArrayTy()) type = type->getArrayElementType();
  return type;
}

std::string pathAt(std::int64_t place, Type* type, const Module& module) {
  const DataLayout& layout = module.getDataLayout();
  SmallVector<std::string> parts;
  while (isDerivedType(type) && layout.getTypeAllocSize(type) > 0) {
    auto* derived = cast<StructType>(type);
    const StructLayout& fields = *layout.getStructLayout(derived);
    // The object may be any element of an array.
    const auto offset = mod(place, static_cast<std::int64_t>(fields.getSizeInBytes()));
    const unsigned index = fields.getElementContainingOffset(offset);
    const StringRef name = componentNameAt(fields.getElementOffset(index), *derived, module);
    if (name.empty()) break;
    parts.emplace_back(name);
    place = offset - static_cast<std::int64_t>(fields.getElementOffset(index));
    type = withoutArrays(derived->getElementType(index));
  }
  if (isDescriptor(type) && place > 0) parts.push_back(descriptorField(place));
  return join(parts, ".");
}

const DICompositeType* declaredTypeOf(Value& value) {
  const DILocalVariable* variable = variableOf(value);
  return variable != nullptr ? dyn_cast_or_null<DICompositeType>(variable->getType()) : nullptr;
}

/// Debug information has only the type's own name, without its module's.
Type* derivedTypeCalled(StringRef name, const Module& module) {
  const std::string ending = (componentTableMark + name).str();
  for (const GlobalVariable& table : module.globals())
    if (StringRef scope = table.getName(); scope.consume_back(ending))
      return StructType::getTypeByName(module.getContext(), (scope + "T" + name).str());
  return nullptr;
}

/// The address of an object is also that of its first component, so the largest type counts.
Type* typeBehind(Value& pointer, const Module& module) {
  if (auto* global = dyn_cast<GlobalVariable>(&pointer)) return global->getValueType();
  if (auto* local = dyn_cast<AllocaInst>(&pointer)) return local->getAllocatedType();
  Type* largest = nullptr;
  const auto consider = [&](Type* type) {
    const DataLayout& layout = module.getDataLayout();
    if (type != nullptr && (isDerivedType(withoutArrays(type)) || isDescriptor(type)) &&
        (largest == nullptr || layout.getTypeAllocSize(type) > layout.getTypeAllocSize(largest)))
      largest = type;
  };
  if (auto* element = dyn_cast<GetElementPtrInst>(&pointer))
    consider(element->getResultElementType());
  for (User* user : pointer.users())
    if (auto* part = dyn_cast<GetElementPtrInst>(user)) consider(part->getSourceElementType());
  if (const DICompositeType* declared = declaredTypeOf(pointer);
      declared != nullptr && declared->getTag() == dwarf::DW_TAG_structure_type &&
      languageOf(module) == Language::Fortran)
    consider(derivedTypeCalled(declared->getName(), module));
  return largest;
}

const Module* moduleOf(const Value& value) {
  if (const auto* global = dyn_cast<GlobalValue>(&value)) return global->getParent();
  if (const auto* argument = dyn_cast<Argument>(&value)) return argument->getParent()->getParent();
  const auto* instruction = dyn_cast<Instruction>(&value);
  return instruction != nullptr ? instruction->getModule() : nullptr;
}

} // namespace

Component componentAt(Value& address) {
  const Module* module = moduleOf(*getUnderlyingObject(&address));
  if (module == nullptr || !address.getType()->isPointerTy()) return {};
  std::int64_t offset = 0;
  Value* object = GetPointerBaseWithConstantOffset(&address, offset, module->getDataLayout());
  if (Type* type = typeBehind(*object, *module)) {
    type = withoutArrays(type);
    if (!isDerivedType(type) && !isDescriptor(type)) return {};
    return {object, pathAt(offset, type, *module)};
  }
  // The descriptor of a pointer or allocatable dummy is only ever copied, which needs no type.
  const DICompositeType* declared = isa<Argument>(object) ? declaredTypeOf(*object) : nullptr;
  if (declared == nullptr || declared->getRawDataLocation() == nullptr || offset < 0) return {};
  return {object, descriptorField(offset)};
}

} // namespace loopswap::embed
