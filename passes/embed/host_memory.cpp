#include "passes/embed/host_memory.h"

#include "passes/embed/loop_values.h"
#include "passes/embed/representable.h"
#include "passes/embed/runs.h"
#include "passes/embed/source_names.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/CaptureTracking.h>
#include <llvm/Analysis/Loads.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

constexpr std::uint64_t largestShadowedArray = 512;

bool isAccessThrough(const Use& use) {
  const User* user = use.getUser();
  if (isa<StoreInst>(user)) return use.getOperandNo() == StoreInst::getPointerOperandIndex();
  return isa<LoadInst, MemIntrinsic>(user);
}

bool isAddressTaken(const Value& address) {
  return any_of(address.uses(), [](const Use& use) {
    const User* user = use.getUser();
    return isa<GEPOperator>(user) ? isAddressTaken(*user) : !isAccessThrough(use);
  });
}

bool isLifetimeStart(const User* user) {
  const auto* call = dyn_cast<IntrinsicInst>(user);
  return call != nullptr && call->getIntrinsicID() == Intrinsic::lifetime_start;
}

/// The same computation, even if a pointer in it was loaded anew.
bool areAlike(const Value* a, const Value* b, unsigned depth = 8) {
  if (a == b) return true;
  const auto* first = dyn_cast<Instruction>(a);
  const auto* second = dyn_cast<Instruction>(b);
  if (depth == 0 || first == nullptr || second == nullptr || !first->isSameOperationAs(second) ||
      !isa<LoadInst, GetElementPtrInst, CastInst, BinaryOperator>(first))
    return false;
  return all_of(seq(first->getNumOperands()), [&](unsigned operand) {
    return areAlike(first->getOperand(operand), second->getOperand(operand), depth - 1);
  });
}

bool loadsStructField(const LoadInst& load) {
  const MDNode* tag = load.getMetadata(LLVMContext::MD_tbaa);
  const auto* address = dyn_cast<GEPOperator>(load.getPointerOperand());
  return (tag != nullptr && tag->getOperand(0) != tag->getOperand(1)) ||
         (address != nullptr && address->getSourceElementType()->isStructTy());
}

bool loadsFortranDescriptor(const LoadInst& load) {
  const MDNode* tag = load.getMetadata(LLVMContext::MD_tbaa);
  const auto* type = tag ? dyn_cast<MDNode>(tag->getOperand(1)) : nullptr;
  return type != nullptr && type->getOperand(0).equalsStr("descriptor member");
}

} // namespace

HostMemory::HostMemory(Loop& nest, FunctionAnalysisManager& analyses, Language language)
    : nest_(nest), aliases_(analyses.getResult<AAManager>(*nest.getHeader()->getParent())),
      dominators_(analyses.getResult<DominatorTreeAnalysis>(*nest.getHeader()->getParent())),
      layout_(nest.getHeader()->getDataLayout()), language_(language),
      declaresScopes_(any_of(instructionsOf(nest), [](const Instruction& instruction) {
        return isa<NoAliasScopeDeclInst>(instruction);
      })) {
  for (Instruction& instruction : instructionsOf(nest)) {
    setsErrno_ |= maySetErrno(instruction);
    if (isa<LoadInst, StoreInst>(instruction))
      accesses_.push_back(
          {&instruction, MemoryLocation::get(&instruction), isa<StoreInst>(instruction)});
    if (const auto* fill = dyn_cast<MemIntrinsic>(&instruction))
      accesses_.push_back({&instruction, MemoryLocation::getForDest(fill), true});
    if (const auto* transfer = dyn_cast<MemTransferInst>(&instruction))
      accesses_.push_back({&instruction, MemoryLocation::getForSource(transfer), false});
  }
  for (HostAccess& access : accesses_) access.location = acrossIterations(access.location);
}

/// The restrict parameters of a function inlined into the nest hold for one iteration only.
MemoryLocation HostMemory::acrossIterations(MemoryLocation location) const {
  if (declaresScopes_) location.AATags.Scope = location.AATags.NoAlias = nullptr;
  return location;
}

std::vector<ScalarCell> HostMemory::findCells() {
  MapVector<std::tuple<Value*, std::int64_t, Type*>, ScalarCell> candidates;
  for (const HostAccess& access : accesses_) {
    Value* address = getLoadStorePointerOperand(access.instruction);
    if (address == nullptr) continue;
    std::int64_t offset = 0;
    Value* variable = GetPointerBaseWithConstantOffset(address, offset, layout_);
    Type* type = getLoadStoreType(access.instruction);
    if (!isa<AllocaInst, GlobalVariable>(variable) ||
        !isDereferenceablePointer(address, type, layout_))
      continue;
    ScalarCell& cell =
        candidates.insert({{variable, offset, type}, {variable, offset, type}}).first->second;
    cell.accesses.push_back(access.instruction);
    cell.written |= access.writes;
  }
  std::vector<ScalarCell> cells;
  for (const auto& [key, cell] : candidates)
    if (canPassByValue(cell)) cells.push_back(cell);
  return cells;
}

bool HostMemory::canPassByValue(const ScalarCell& cell) {
  bool hidden = false;
  if (const auto* global = dyn_cast<GlobalVariable>(cell.variable)) {
    // A global that others can point to is better watched than trusted, where that is possible.
    hidden = global->hasLocalLinkage() && !global->hasSection() && !isAddressTaken(*global);
    if (global->isThreadLocal() || (!cell.written && !hidden && !global->isConstant()))
      return false;
  } else {
    const auto& local = *cast<AllocaInst>(cell.variable);
    if (startsLifetimeInside(local) || useOf(local) == LocalUse::Private) return false;
    // The host stores the last value even if the nest did not, which another thread could notice.
    // A Fortran procedure shares its locals with other running threads only through tasks.
    const bool unshared = local.getName().starts_with(".omp.") ||
                          (language_ == Language::Fortran &&
                           local.getModule()->getFunction("__kmpc_omp_task_alloc") == nullptr);
    if (cell.written && !unshared &&
        PointerMayBeCapturedBefore(&local, true, nest_.getHeader()->getTerminator(), &dominators_))
      return false;
  }
  const MemoryLocation place = acrossIterations(MemoryLocation::get(cell.accesses.front()));
  return none_of(accesses_, [&](const HostAccess& other) {
    if (hidden && getUnderlyingObject(other.location.Ptr, 0) != cell.variable) return false;
    return (cell.written || other.writes) && !is_contained(cell.accesses, other.instruction) &&
           !aliases_.isNoAlias(place, other.location);
  });
}

bool HostMemory::startsLifetimeInside(const AllocaInst& local) const {
  return any_of(local.users(), [&](const User* user) {
    return isLifetimeStart(user) && nest_.contains(cast<Instruction>(user));
  });
}

/// Given that only the nest touches it: whether a run of the nest cannot see what the last left.
bool HostMemory::holdsNothingAtEntry(const AllocaInst& local) const {
  SmallPtrSet<BasicBlock*, 4> lifetimeStarts;
  for (const User* user : local.users())
    if (isLifetimeStart(user))
      lifetimeStarts.insert(const_cast<BasicBlock*>(cast<Instruction>(user)->getParent()));
  SmallVector<BasicBlock*> exits;
  nest_.getUniqueExitBlocks(exits);
  return startsLifetimeInside(local) || lifetimeStarts.contains(nest_.getLoopPreheader()) ||
         !isPotentiallyReachableFromMany(exits, nest_.getHeader(), &lifetimeStarts, &dominators_);
}

LocalUse HostMemory::useOf(const AllocaInst& local) const {
  // In a run, even a large array may contract to next to nothing.
  const bool mayBeLarge = isRun(nest_) && !nest_.contains(&local);
  if (!local.isStaticAlloca() && !mayBeLarge) return LocalUse::ByAddress;
  bool accessedOutside = false;
  bool mixedWithOthers = false;
  SmallVector<const Instruction*> pending = {&local};
  SmallPtrSet<const Instruction*, 16> seen;
  while (!pending.empty())
    for (const Use& use : pending.pop_back_val()->uses()) {
      const auto* user = cast<Instruction>(use.getUser());
      const bool inside = nest_.contains(user);
      const bool mixes = inside && isa<PHINode, SelectInst, ICmpInst>(user);
      mixedWithOthers |= mixes;
      if (isAccessThrough(use))
        accessedOutside |= !inside || user->isVolatile();
      else if (!mixes && !isa<GetElementPtrInst>(user) && !user->isLifetimeStartOrEnd())
        return LocalUse::ByAddress;
      else if (user->getType()->isPointerTy() && seen.insert(user).second)
        pending.push_back(user);
    }
  const std::uint64_t bytes =
      local.isStaticAlloca() ? local.getAllocationSize(layout_)->getFixedValue() : UINT64_MAX;
  if (!accessedOutside && (bytes <= largestPrivateArray || mayBeLarge) &&
      holdsNothingAtEntry(local))
    return LocalUse::Private;
  return !mixedWithOthers && bytes <= largestShadowedArray ? LocalUse::Shadowed
                                                           : LocalUse::ByAddress;
}

bool HostMemory::writes(const Value& object) {
  return any_of(accesses_, [&](const HostAccess& access) {
    return access.writes &&
           !aliases_.isNoAlias(access.location, MemoryLocation::getBeforeOrAfter(&object));
  });
}

Readable HostMemory::readabilityOf(LoadInst& load) const {
  std::int64_t offset = 0;
  Value* base = GetPointerBaseWithConstantOffset(load.getPointerOperand(), offset, layout_);
  // What the compiler knows of a pointer that the nest loads holds only where it does load it.
  if (!nest_.isLoopInvariant(base)) return Readable::Unknown;
  if (isDereferenceablePointer(load.getPointerOperand(), load.getType(), layout_))
    return Readable::Always;
  if (language_ != Language::Fortran || !isa<Argument, LoadInst>(base)) return Readable::Unknown;
  // A dummy argument's descriptor is there, unless the argument is absent.
  if (loadsFortranDescriptor(load)) return Readable::IfBaseIsNotNull;
  // A scalar that goes unused may be an element past the end of its array.
  const auto touchedEarlier = [&](User* user) {
    return getLoadStorePointerOperand(user) == base && getLoadStoreType(user) == load.getType() &&
           dominators_.properlyDominates(cast<Instruction>(user)->getParent(), nest_.getHeader());
  };
  return isa<Argument>(base) && offset == 0 && any_of(base->users(), touchedEarlier)
             ? Readable::Always
             : Readable::Unknown;
}

/// Whether where a store goes may depend on what the nest reads in its iterations.
bool HostMemory::storesIndirectly() const {
  SmallVector<std::pair<const Value*, bool>> pending;
  for (const HostAccess& access : accesses_)
    if (access.writes) pending.emplace_back(access.location.Ptr, false);
  std::array<SmallPtrSet<const Value*, 16>, 2> seen;
  while (!pending.empty()) {
    const auto [value, behindLoad] = pending.pop_back_val();
    const auto* source = dyn_cast<Instruction>(value);
    if (source == nullptr || !nest_.contains(source) ||
        !seen[behindLoad ? 1 : 0].insert(source).second)
      continue;
    if (behindLoad && isa<PHINode>(source)) return true;
    for (const Value* operand : source->operands())
      pending.emplace_back(operand, behindLoad || isa<LoadInst>(source));
  }
  return false;
}

bool HostMemory::mayBeWritten(const LoadInst& load) {
  const MemoryLocation place = acrossIterations(MemoryLocation::get(&load));
  return any_of(accesses_, [&](const HostAccess& access) {
    return access.writes && !aliases_.isNoAlias(place, access.location);
  });
}

bool HostMemory::isSharedScalar(LoadInst& load) {
  if (!isa<Argument>(getUnderlyingObject(load.getPointerOperand())) ||
      readabilityOf(load) != Readable::Always)
    return false;
  if (!storesIndirectly_) storesIndirectly_ = storesIndirectly();
  return !*storesIndirectly_;
}

LoadFacts HostMemory::factsOf(LoadInst& load) {
  const MemoryLocation place = acrossIterations(MemoryLocation::get(&load));
  const Value* object = getUnderlyingObject(place.Ptr);
  LoadFacts facts{.readable = readabilityOf(load)};
  bool anyWrites = setsErrno_ && load.getType()->isIntegerTy();
  for (const HostAccess& access : accesses_) {
    if (!access.writes) continue;
    anyWrites = true;
    const AliasResult overlap = aliases_.alias(place, access.location);
    if (overlap == AliasResult::NoAlias) continue;
    facts.writers.push_back(access.instruction);
    facts.likelyWritten |=
        overlap != AliasResult::MayAlias || areAlike(place.Ptr, access.location.Ptr) ||
        (!loadsStructField(load) && areAlike(object, getUnderlyingObject(access.location.Ptr)));
  }
  const bool unreachable = isa<AllocaInst>(object) || loadsFortranDescriptor(load);
  facts.needsWatching = anyWrites && !(facts.provenUnwritten() && unreachable);
  return facts;
}

SmallVector<const Instruction*> HostMemory::writersBefore(const LoadInst& load) {
  SmallDenseMap<const BasicBlock*, const Loop*> around;
  for (const Loop* loop : nest_.getLoopsInPreorder())
    if (loop->contains(&load)) around[loop->getHeader()] = loop;
  SmallPtrSet<const BasicBlock*, 32> earlier;
  SmallVector<const BasicBlock*> pending = {load.getParent()};
  while (!pending.empty()) {
    const BasicBlock* block = pending.pop_back_val();
    const Loop* headed = around.lookup(block);
    for (const BasicBlock* before : predecessors(block))
      if (nest_.contains(before) && (headed == nullptr || !headed->contains(before)) &&
          earlier.insert(before).second)
        pending.push_back(before);
  }
  const MemoryLocation place = acrossIterations(MemoryLocation::get(&load));
  SmallVector<const Instruction*> writers;
  for (const HostAccess& access : accesses_) {
    const BasicBlock* block = access.instruction->getParent();
    const bool precedes = earlier.contains(block) ||
                          (block == load.getParent() && access.instruction->comesBefore(&load));
    if (access.writes && precedes && !aliases_.isNoAlias(place, access.location))
      writers.push_back(access.instruction);
  }
  return writers;
}

bool HostMemory::isDistinct(const Value& pointer, ArrayRef<const Value*> others) {
  const auto isApart = [&](const Value* other) {
    return aliases_.isNoAlias(MemoryLocation::getBeforeOrAfter(&pointer),
                              MemoryLocation::getBeforeOrAfter(other));
  };
  return all_of(others, isApart) && all_of(instructionsOf(nest_), [&](const Instruction& each) {
           return !isa<LoadInst, IntToPtrInst>(each) || !each.getType()->isPointerTy() ||
                  isApart(&each);
         });
}

} // namespace loopswap::embed
