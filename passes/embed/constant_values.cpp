#include "passes/embed/constant_values.h"

#include "passes/embed/fences.h"
#include "passes/embed/loop_values.h"
#include "passes/embed/markers.h"
#include "passes/embed/representable.h"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

constexpr std::size_t mostListed = 64;
/// In instructions. LLVM unrolls to a cost of 300, but may first put 16 iterations in one vector,
/// and charges nothing for about half of the instructions.
constexpr double largestUnrolledLoop = 300 * 16 * 2;

void addConstant(Constants& constants, Constant* value) {
  if (value == nullptr || constants.listed.size() == mostListed)
    constants.hasOthers = true;
  else
    constants.listed.insert(value);
}

void addAll(Constants& constants, const Constants& more) {
  constants.hasOthers |= more.hasOthers;
  for (Constant* value : more.listed) addConstant(constants, value);
}

void addEntries(Constants& constants, Constant& table, const Type& type) {
  if (table.getType() == &type) return addConstant(constants, &table);
  for (unsigned index = 0; !constants.hasOthers; ++index) {
    Constant* part =
        table.getType()->isAggregateType() ? table.getAggregateElement(index) : nullptr;
    if (part == nullptr) return;
    addEntries(constants, *part, type);
  }
}

/// Even in a long loop, unrolling can make a subscript such as `i % 2` constant.
bool followsOnlyCounters(Value& address) {
  SmallVector<Value*> pending = {&address};
  SmallPtrSet<Value*, 16> seen;
  while (!pending.empty()) {
    Value* value = pending.pop_back_val();
    if (isa<Constant>(value) || !seen.insert(value).second) continue;
    auto* instruction = dyn_cast<Instruction>(value);
    const auto* load = dyn_cast<LoadInst>(value);
    const auto* table =
        load ? dyn_cast<GlobalVariable>(getUnderlyingObject(load->getPointerOperand())) : nullptr;
    if (instruction == nullptr ||
        (instruction->mayReadFromMemory() && !(table && table->isConstant())))
      return false;
    append_range(pending, instruction->operand_values());
  }
  return true;
}

std::optional<Constants> entriesLoadedBy(LoadInst& load) {
  auto* table = dyn_cast<GlobalVariable>(getUnderlyingObject(load.getPointerOperand()));
  if (table == nullptr || !table->isConstant() || !table->hasDefinitiveInitializer() ||
      !followsOnlyCounters(*load.getPointerOperand()))
    return std::nullopt;
  Constants entries;
  addEntries(entries, *table->getInitializer(), *load.getType());
  entries.hasOthers |= entries.listed.empty();
  return entries;
}

/// Markers are left out, since they do nothing that the original does not.
SmallVector<Instruction*> writersOf(AllocaInst& local) {
  SmallVector<Instruction*> writers;
  for (SmallVector<Value*> addresses = {&local}; !addresses.empty();)
    for (User* user : addresses.pop_back_val()->users()) {
      auto* instruction = cast<Instruction>(user);
      if (isa<GetElementPtrInst>(instruction))
        addresses.push_back(instruction);
      else if (instruction->mayWriteToMemory() && !instruction->isLifetimeStartOrEnd() &&
               !markerOf(*instruction))
        writers.push_back(instruction);
    }
  return writers;
}

/// Folds the instruction over every choice of the operands that follow those already `chosen`.
void addResults(Constants& results, Instruction& instruction, ArrayRef<Constants> operands,
                SmallVector<Constant*>& chosen) {
  if (chosen.size() == operands.size())
    return addConstant(results,
                       ConstantFoldInstOperands(&instruction, chosen, instruction.getDataLayout()));
  results.hasOthers |= operands[chosen.size()].hasOthers;
  for (Constant* operand : operands[chosen.size()].listed) {
    if (results.hasOthers) return;
    chosen.push_back(operand);
    addResults(results, instruction, operands, chosen);
    chosen.pop_back();
  }
}

} // namespace

std::optional<Constants> ConstantValues::of(Value& value) {
  Constants itself;
  if (auto* constant = dyn_cast<Constant>(&value)) {
    itself.listed.insert(constant);
    return itself;
  }
  if (const auto [known, isNew] = known_.try_emplace(&value); !isNew) return known->second;
  auto* instruction = dyn_cast<Instruction>(&value);
  std::optional<Constants> result = instruction ? evaluate(*instruction) : std::nullopt;
  if (result) found_.push_back(&value);
  return known_[&value] = result;
}

std::optional<Constants> ConstantValues::evaluate(Instruction& instruction) {
  if (auto* load = dyn_cast<LoadInst>(&instruction)) {
    auto* local = dyn_cast<AllocaInst>(getUnderlyingObject(load->getPointerOperand()));
    return local != nullptr ? ofLocalTable(*load, *local) : entriesLoadedBy(*load);
  }
  if (auto* phi = dyn_cast<PHINode>(&instruction)) return ofPhi(*phi);
  if (const auto* call = dyn_cast<CallBase>(&instruction)) {
    if (isFence(*call)) return of(*call->getArgOperand(0));
    const bool pure =
        isMathCall(*call) || (isa<IntrinsicInst>(call) && call->doesNotAccessMemory());
    return pure ? ofOperation(instruction) : std::nullopt;
  }
  return isa<UnaryOperator, BinaryOperator, CastInst, CmpInst, SelectInst, FreezeInst,
             ExtractValueInst>(instruction)
             ? ofOperation(instruction)
             : std::nullopt;
}

std::optional<Constants> ConstantValues::ofOperation(Instruction& instruction) {
  SmallVector<Constants> operands;
  for (Value* operand : instruction.operands()) {
    const std::optional<Constants> known = of(*operand);
    if (!known) return std::nullopt;
    operands.push_back(*known);
  }
  Constants results;
  SmallVector<Constant*> chosen;
  addResults(results, instruction, operands, chosen);
  return results;
}

std::optional<Constants> ConstantValues::ofPhi(PHINode& phi) {
  if (loops_ == nullptr) return std::nullopt;
  const Loop* loop =
      loops_->isLoopHeader(phi.getParent()) ? loops_->getLoopFor(phi.getParent()) : nullptr;
  const unsigned trips = loop != nullptr ? evolution_->getSmallConstantMaxTripCount(loop) : 0;
  if (loop != nullptr) {
    const bool unrolls =
        hasUnrollTransformation(loop) == TM_ForcedByUser ||
        double(trips) * double(instructionsOf(*loop).size()) <= largestUnrolledLoop;
    if (trips == 0 || !unrolls) return std::nullopt;
    // What the loop carries is constant if it starts so, and stays so on that assumption.
    known_[&phi] = Constants{.hasOthers = true};
  }
  const std::size_t foundBefore = found_.size();
  Constants merged;
  for (Value* incoming : phi.incoming_values()) {
    const std::optional<Constants> known = of(*incoming);
    if (!known) {
      forgetFoundSince(foundBefore);
      return std::nullopt;
    }
    addAll(merged, *known);
  }
  return loop != nullptr ? valuesOfCounter(phi, trips) : merged;
}

void ConstantValues::forgetFoundSince(std::size_t count) {
  for (const Value* assumed : drop_begin(found_, count)) known_.erase(assumed);
  found_.resize(count);
}

std::optional<Constants> ConstantValues::ofArms(Value& value, unsigned depth) {
  if (std::optional<Constants> whole = of(value); whole || depth == 0) return whole;
  if (isFence(value)) return ofArms(*cast<CallInst>(value).getArgOperand(0), depth);
  auto* choice = dyn_cast<Instruction>(&value);
  // LLVM moves no operation across a loop's back edge.
  const bool merges = isa<PHINode>(value) && loops_ && !loops_->isLoopHeader(choice->getParent());
  if (!merges && !isa<SelectInst>(value)) return std::nullopt;
  Constants arms;
  for (Value* arm : drop_begin(choice->operand_values(), merges ? 0 : 1))
    if (const std::optional<Constants> known = ofArms(*arm, depth - 1)) addAll(arms, *known);
  return arms.listed.empty() && !arms.hasOthers ? std::nullopt : std::optional(arms);
}

bool ConstantValues::isConstantPlace(Value& address) {
  auto* element = dyn_cast<GetElementPtrInst>(&address);
  if (element == nullptr) return isa<AllocaInst>(address);
  return isConstantPlace(*element->getPointerOperand()) &&
         all_of(element->indices(), [&](Value* index) { return of(*index).has_value(); });
}

std::optional<Constants> ConstantValues::ofEntryStoredBy(const StoreInst& store) {
  return isConstantPlace(*store.getOperand(1)) ? of(*store.getOperand(0)) : std::nullopt;
}

// Once all loops over the table are unrolled, LLVM puts its entries in registers.
std::optional<Constants> ConstantValues::ofLocalTable(LoadInst& load, AllocaInst& table) {
  if (!isConstantPlace(*load.getPointerOperand())) return std::nullopt;
  // An entry may be made from the one before.
  known_[&load] = Constants{.hasOthers = true};
  const std::size_t foundBefore = found_.size();
  Constants entries;
  bool holdsData = false;
  for (Instruction* writer : writersOf(table)) {
    if (const auto* store = dyn_cast<StoreInst>(writer)) {
      const std::optional<Constants> stored = ofEntryStoredBy(*store);
      if (stored) addAll(entries, *stored);
      // One entry that is data leaves the others constant.
      holdsData |= !stored && store->getPointerOperand()->stripInBoundsConstantOffsets() != &table;
    } else if (auto* copy = dyn_cast<MemTransferInst>(writer)) {
      if (auto* source = dyn_cast<GlobalVariable>(getUnderlyingObject(copy->getSource()));
          source != nullptr && source->isConstant() && source->hasDefinitiveInitializer())
        addEntries(entries, *source->getInitializer(), *load.getType());
    } else {
      holdsData |= !isa<MemSetInst>(writer);
    }
  }
  entries.listed.remove_if([&](Constant* entry) { return entry->getType() != load.getType(); });
  if (!holdsData && (entries.hasOthers || !entries.listed.empty())) return entries;
  forgetFoundSince(foundBefore);
  return std::nullopt;
}

Constants ConstantValues::valuesOfCounter(PHINode& phi, unsigned trips) const {
  const auto* series =
      phi.getType()->isIntegerTy() ? dyn_cast<SCEVAddRecExpr>(evolution_->getSCEV(&phi)) : nullptr;
  Constants values{.hasOthers = series == nullptr};
  for (unsigned trip = 0; trip < trips && !values.hasOthers; ++trip) {
    const auto* value = dyn_cast<SCEVConstant>(
        series->evaluateAtIteration(evolution_->getConstant(phi.getType(), trip), *evolution_));
    addConstant(values, value != nullptr ? value->getValue() : nullptr);
  }
  return values;
}

} // namespace loopswap::embed
