#include "passes/raise/arrays.h"

#include "passes/raise/operations.h"
#include "protocol/embedded_region.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>

namespace loopswap::raising {
namespace {

bool isOutputs(const llvm::Value* base) {
  const auto* argument = llvm::dyn_cast<llvm::Argument>(base);
  return argument != nullptr && argument->getArgNo() + 1 == argument->getParent()->arg_size();
}

bool isLifetimeStart(const llvm::User* user) {
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(user);
  return call != nullptr && call->getIntrinsicID() == llvm::Intrinsic::lifetime_start;
}

bool sparesCells(const llvm::Instruction& store) {
  const llvm::MDNode* scopes = store.getMetadata(llvm::LLVMContext::MD_noalias);
  return scopes != nullptr && llvm::any_of(scopes->operands(), [](const llvm::MDOperand& scope) {
           return llvm::cast<llvm::MDNode>(scope)->getOperand(0).equalsStr(
               protocol::watchedCellsScopeName);
         });
}

} // namespace

Arrays::Arrays(const Analyses& analyses, AffineForms& forms, Values& values, Draft& draft)
    : analyses_(analyses), forms_(forms), values_(values), draft_(draft) {
  for (const llvm::Instruction& instruction : llvm::instructions(analyses.function)) {
    if (const auto* array = llvm::dyn_cast<llvm::AllocaInst>(&instruction)) checkPrivate(*array);
    if (llvm::isa<llvm::NoAliasScopeDeclInst>(instruction)) scopesHoldThroughout_ = false;
    const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
    if (store == nullptr) continue;
    const llvm::Value* base = forms.baseOf(store->getPointerOperand());
    writtenBases_.insert(base);
    storesPointers_ |= store->getValueOperand()->getType()->isPointerTy() && !isOutputs(base) &&
                       !llvm::isa<llvm::AllocaInst>(base);
  }
}

void Arrays::checkPrivate(const llvm::AllocaInst& array) {
  llvm::SetVector<const llvm::Value*> derived;
  derived.insert(&array);
  for (std::size_t i = 0; i < derived.size(); ++i)
    for (const llvm::User* user : derived[i]->users()) {
      const auto* store = llvm::dyn_cast<llvm::StoreInst>(user);
      const bool isPointer =
          user->getType()->isPointerTy() && !llvm::isa<llvm::LoadInst, llvm::CallInst>(user);
      // An address as a number may only be subtracted from another.
      const bool isNumber = llvm::isa<llvm::PtrToIntInst>(user) &&
                            !llvm::all_of(user->users(), llvm::IsaPred<llvm::SubOperator>);
      if ((store != nullptr && store->getValueOperand() == derived[i]) || isNumber ||
          (isPointer && forms_.baseOf(user) != &array))
        refuse(*user, "the address of the local array " + array.getName().split('.').first.str() +
                          " is stored or mixed with others");
      if (isPointer) derived.insert(user);
    }
}

const std::string& Arrays::declare(const llvm::Value* base, Array array, const char* suffix) {
  std::string& name = names_[{base, array.storage}];
  if (name.empty()) {
    name = draft_.names.unique(base->getName().split('.').first.str() + suffix,
                               isOutputs(base) ? "outputs" : "array");
    draft_.tree.arrays[name] = std::move(array);
  }
  return name;
}

const std::string& Arrays::privateArray(const llvm::AllocaInst& array) {
  const auto bytes = array.getAllocationSize(array.getDataLayout());
  if (!bytes || bytes->getKnownMinValue() > largestPrivateBytes)
    refuse(array, "the size of the local array " + array.getName().split('.').first.str() +
                      " is not known");
  const auto size = static_cast<std::int64_t>(bytes->getKnownMinValue());
  return declare(
      &array,
      {.storage = Storage::Local, .strides = {1}, .bytes = std::max(size, bytesOf(Type::I64))});
}

Access Arrays::sideExit() {
  std::string& name = names_[{nullptr, Storage::SideExit}];
  if (name.empty()) name = draft_.names.unique("leave", "leave");
  draft_.tree.arrays[name] = {.storage = Storage::SideExit};
  return {.array = name, .type = Type::I1};
}

void Arrays::noteLifetimeStart(const llvm::Instruction& marker, const std::string& counter) {
  if (!isLifetimeStart(&marker)) return;
  const auto* array = llvm::dyn_cast<llvm::AllocaInst>(marker.getOperand(0));
  if (array == nullptr) return;
  // Address arithmetic may have been hoisted above the marker; the accesses cannot have been.
  const auto isAfterMarker = [&](const llvm::Instruction& instruction) {
    const llvm::Value* address = llvm::getLoadStorePointerOperand(&instruction);
    return address == nullptr || forms_.baseOf(address) != array ||
           analyses_.dominators.dominates(&marker, &instruction);
  };
  if (llvm::count_if(array->users(), isLifetimeStart) == 1 &&
      llvm::all_of(llvm::instructions(analyses_.function), isAfterMarker))
    draft_.lifetimes[privateArray(*array)] = counter;
}

/// The table is read again at each access, so the region must not be able to change it.
std::optional<Access> Arrays::rowOf(const llvm::Value* base) {
  const auto* row = llvm::dyn_cast<llvm::LoadInst>(base);
  if (row == nullptr || storesPointers_) return std::nullopt;
  const auto* table = llvm::dyn_cast<llvm::Argument>(forms_.baseOf(row->getPointerOperand()));
  const Affine entry = forms_.of(row->getPointerOperand()).value;
  if (table == nullptr || writtenBases_.contains(table) || hasSymbols(entry)) return std::nullopt;
  const Array rows{.storage = Storage::Rows, .input = table->getArgNo(), .strides = {1, 1}};
  return Access{.array = declare(table, rows), .subscripts = {entry}};
}

Access Arrays::startOf(const llvm::Value* base, bool readsPointer) {
  if (isOutputs(base)) return {declare(base, {.storage = Storage::Outputs, .strides = {1}})};
  if (const auto* input = llvm::dyn_cast<llvm::Argument>(base))
    return {
        declare(base, {.input = input->getArgNo(), .strides = {1}}, readsPointer ? "_table" : "")};
  if (const auto* array = llvm::dyn_cast<llvm::AllocaInst>(base)) return {privateArray(*array)};
  if (std::optional<Access> row = rowOf(base)) return *row;
  return {.array = declare(base, {.storage = Storage::Anywhere, .strides = {1}}),
          .indirect = values_.anywhere(base)};
}

Access Arrays::accessOf(const llvm::Instruction& instruction) {
  if (instruction.isVolatile() || instruction.isAtomic())
    refuse(instruction, "the loop holds a volatile or atomic access");
  const llvm::Value* address = llvm::getLoadStorePointerOperand(&instruction);
  const llvm::Value* base = forms_.baseOf(address);
  const bool writes = llvm::isa<llvm::StoreInst>(instruction);
  Access access = startOf(base, instruction.getType()->isPointerTy());
  access.type = writes ? typeOf(*instruction.getOperand(0)) : typeOf(instruction);
  access.subscripts.push_back(forms_.of(address).value);
  if (belongsToApplication(draft_.tree.array(access.array))) {
    llvm::AAMDNodes tags = instruction.getAAMetadata();
    if (!scopesHoldThroughout_) tags.Scope = tags.NoAlias = nullptr;
    const AccessedLocation reference{llvm::MemoryLocation::getBeforeOrAfter(base, tags), writes};
    std::vector<AccessedLocation>& references = references_[access.array];
    if (writes) {
      bool& spares = draft_.tree.arrays.at(access.array).sparesCells;
      const bool isFirst = llvm::none_of(references, [](const auto& each) { return each.writes; });
      spares = (isFirst || spares) && sparesCells(instruction);
    }
    if (!llvm::is_contained(references, reference)) references.push_back(reference);
  }
  return access;
}

bool Arrays::areDistinct(const std::vector<AccessedLocation>& first,
                         const std::vector<AccessedLocation>& second) const {
  // Pointers that trade places differ within each iteration, but not across iterations.
  llvm::BatchAAResults aliases(analyses_.aliases);
  aliases.enableCrossIterationMode();
  bool anyWrites = false;
  for (const AccessedLocation& a : first)
    for (const AccessedLocation& b : second) {
      if (!a.writes && !b.writes) continue;
      if (!aliases.isNoAlias(a.location, b.location)) return false;
      anyWrites = true;
    }
  return anyWrites;
}

void Arrays::findDistinct() {
  for (auto a = references_.begin(); a != references_.end(); ++a)
    for (auto b = std::next(a); b != references_.end(); ++b)
      if (areDistinct(a->second, b->second)) draft_.tree.distinct.emplace(a->first, b->first);
}

} // namespace loopswap::raising
