#include "passes/embed/region.h"

#include "passes/embed/source_names.h"
#include "passes/embed/temporaries.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace loopswap::embed {

using namespace llvm;

std::string RegionCopy::unusedName(const std::string& stem) const {
  std::string name = stem;
  const auto isTaken = [&](const Input& other) { return other.name == name; };
  for (unsigned number = 2; any_of(inputs, isTaken); ++number)
    name = stem + "." + std::to_string(number);
  return name;
}

unsigned RegionCopy::addInput(Input input) {
  if (input.name.empty() && input.type->isIntegerTy() && input.host != nullptr)
    input.name = derivedNameOf(*input.host);
  input.name = unusedName(input.name.empty() ? "input" : input.name);
  // A volatile load is a value that no analysis sees through and no clean-up removes.
  IRBuilder<> builder(&copy->getEntryBlock(), copy->getEntryBlock().begin());
  input.placeholder = builder.CreateLoad(input.type, copy->getArg(0), /*isVolatile=*/true);
  inputs.push_back(std::move(input));
  return inputs.size() - 1;
}

std::optional<unsigned> RegionCopy::inputOf(const Value* placeholder) const {
  const auto* load = dyn_cast<LoadInst>(placeholder);
  if (load == nullptr || !load->isVolatile()) return std::nullopt;
  return find_if(inputs, [&](const Input& input) { return input.placeholder == load; }) -
         inputs.begin();
}

bool RegionCopy::isInvariant(const Value* value) const {
  const auto* instruction = dyn_cast<Instruction>(value);
  return instruction == nullptr ||
         (instruction->getParent()->isEntryBlock() && !isa<AllocaInst>(instruction));
}

bool RegionCopy::varies(const Value* value) const {
  if (const auto input = inputOf(value)) return inputs[*input].varies;
  const auto* instruction = dyn_cast<Instruction>(value);
  return instruction != nullptr &&
         any_of(instruction->operands(), [&](const Value* operand) { return varies(operand); });
}

bool isIndexArithmetic(const Instruction& instruction) {
  const auto isIndex = [](const Value* value) { return value->getType()->isIntOrPtrTy(); };
  return isa<BinaryOperator, CastInst, ICmpInst, SelectInst, GetElementPtrInst, FreezeInst,
             MinMaxIntrinsic>(instruction) &&
         isIndex(&instruction) && all_of(instruction.operands(), isIndex) &&
         isSafeToSpeculativelyExecute(&instruction);
}

const Value* allocatedSizeOf(const Instruction& instruction) {
  return isa<AllocaInst>(instruction) || isAllocation(instruction) ? instruction.getOperand(0)
                                                                   : nullptr;
}

void removeDeadCode(Function& function) {
  SmallPtrSet<Instruction*, 32> live;
  SmallVector<Instruction*> pending;
  for (Instruction& instruction : instructions(function))
    if (instruction.isTerminator() || instruction.mayHaveSideEffects())
      pending.push_back(&instruction);
  while (!pending.empty())
    if (Instruction* instruction = pending.pop_back_val(); live.insert(instruction).second)
      for (Value* operand : instruction->operands())
        if (auto* source = dyn_cast<Instruction>(operand);
            source != nullptr && source->getFunction() == &function)
          pending.push_back(source);
  for (Instruction& instruction : instructions(function))
    if (!live.contains(&instruction)) pending.push_back(&instruction);
  for (Instruction* dead : pending) dead->dropAllReferences();
  for (Instruction* dead : pending) dead->eraseFromParent();
}

Value* addressOfWord(IRBuilderBase& builder, Value* frame, unsigned word) {
  if (word == 0) return frame;
  return builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), frame,
                                            word * sizeof(protocol::Word));
}

Value* toWord(IRBuilderBase& builder, Value* value) {
  const Type* type = value->getType();
  if (type->isPointerTy()) return value;
  if (type->isIntegerTy()) return builder.CreateSExt(value, builder.getInt64Ty());
  Value* bits = builder.CreateBitCast(value, builder.getIntNTy(type->getScalarSizeInBits()));
  return builder.CreateZExt(bits, builder.getInt64Ty());
}

Value* loadWord(IRBuilderBase& builder, Type* type, Value* frame, unsigned word) {
  Type* stored = type->isIntegerTy(1) ? builder.getInt8Ty() : type;
  return builder.CreateTrunc(builder.CreateLoad(stored, addressOfWord(builder, frame, word)), type);
}

} // namespace loopswap::embed
