#include "passes/embed/temporaries.h"

#include "passes/embed/loop_values.h"
#include "passes/embed/representable.h"
#include "passes/embed/side_exits.h"
#include "protocol/embedded_region.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/CaptureTracking.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Local.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

/// Empty if the file defines the callee, or if the user's flags make it an ordinary function.
StringRef builtinCalledBy(const Value& value) {
  const auto* call = dyn_cast<CallBase>(&value);
  const Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
  return callee != nullptr && callee->isDeclaration() && !call->isNoBuiltin() && !call->arg_empty()
             ? callee->getName()
             : "";
}

/// A program may replace `new` and leave out one form of `delete`, which then calls the other. So
/// its `malloc` can meet a `delete` that still has to be called.
bool belongTogether(const Value& allocation, const Value& release) {
  const StringRef allocator = builtinCalledBy(allocation);
  return builtinCalledBy(release).starts_with(allocator == "_Znwm"   ? "_Zdl"
                                              : allocator == "_Znam" ? "_Zda"
                                                                     : "free");
}

/// Null unless the call gives back what one allocation has returned.
const Instruction* allocationReleasedBy(const Instruction& call) {
  const Instruction* allocation = isRelease(call) ? allocationBehind(*call.getOperand(0)) : nullptr;
  return allocation != nullptr && belongTogether(*allocation, call) ? allocation : nullptr;
}

/// The allocation's result, the pointers that are computed from it, and their values as integers.
SmallSetVector<const Instruction*, 16> addressesIn(const Instruction& allocation) {
  SmallSetVector<const Instruction*, 16> pointers;
  pointers.insert(&allocation);
  for (std::size_t next = 0; next < pointers.size(); ++next)
    for (const User* user : pointers[next]->users())
      if (isa<GetElementPtrInst, PHINode, SelectInst, PtrToIntInst>(user))
        pointers.insert(cast<Instruction>(user));
  return pointers;
}

/// Whether what the use does would be the same wherever the memory lay.
bool ignoresAddress(const Use& use, const Instruction& allocation) {
  const auto& user = *cast<Instruction>(use.getUser());
  const auto leadsInside = [&](const Value* pointer) {
    return isa<ConstantPointerNull>(pointer) || allocationBehind(*pointer) == &allocation;
  };
  const auto isDistanceInside = [&](const User* difference) {
    return isa<SubOperator>(difference) && all_of(difference->operands(), [&](const Value* end) {
             const auto* number = dyn_cast<PtrToIntInst>(end);
             return number != nullptr && allocationBehind(*number->getOperand(0)) == &allocation;
           });
  };
  if (!use->getType()->isPointerTy()) return isDistanceInside(&user);
  if (isa<GetElementPtrInst, PHINode, SelectInst>(user)) return leadsInside(&user);
  if (isa<ICmpInst>(user)) return all_of(user.operands(), leadsInside);
  if (isa<StoreInst>(user)) return use.getOperandNo() == StoreInst::getPointerOperandIndex();
  return isa<LoadInst, MemIntrinsic, PtrToIntInst>(user) || isHint(user) ||
         allocationReleasedBy(user) == &allocation;
}

/// The blocks that may run once a variant has ended, up to the next call of the region.
BlockSet blocksAfter(const Loop& loop) {
  SmallVector<BasicBlock*> pending;
  loop.getUniqueExitBlocks(pending);
  erase_if(pending, [](const BasicBlock* exit) { return leadsToSideCall(*exit); });
  BlockSet after;
  while (!pending.empty())
    if (BasicBlock* block = pending.pop_back_val();
        !loop.contains(block) && after.insert(block).second)
      append_range(pending, successors(block));
  return after;
}

bool staysWithin(const Instruction& allocation, const Loop& nest, const BlockSet& after) {
  const auto isCarried = [&](const Instruction& user) {
    return isa<PHINode>(user) && any_of(nest.getLoopsInPreorder(), [&](const Loop* loop) {
             return loop->getHeader() == user.getParent() && loop->contains(&allocation);
           });
  };
  return all_of(addressesIn(allocation), [&](const Instruction* pointer) {
    return all_of(pointer->uses(), [&](const Use& use) {
      const auto& user = *cast<Instruction>(use.getUser());
      return nest.contains(&user) ? ignoresAddress(use, allocation) && !isCarried(user)
                                  : !after.contains(user.getParent());
    });
  });
}

/// A product that overflows must still be too large for a variant.
Value* bytesAskedBy(CallBase& allocation, IRBuilder<>& builder) {
  if (allocation.arg_size() == 1) return allocation.getArgOperand(0);
  const auto limited = [&](unsigned operand) {
    return builder.CreateBinaryIntrinsic(Intrinsic::umin, allocation.getArgOperand(operand),
                                         builder.getInt64(std::uint64_t{1} << 31));
  };
  return builder.CreateMul(limited(0), limited(1));
}

void replaceByMalloc(CallBase& allocation) {
  IRBuilder<> builder(&allocation);
  Value* bytes = bytesAskedBy(allocation, builder);
  CallInst* call = builder.CreateCall(
      allocation.getModule()->getOrInsertFunction("malloc", builder.getPtrTy(), bytes->getType()),
      {bytes});
  call->addRetAttr(Attribute::NoAlias);
  call->takeName(&allocation);
  if (builtinCalledBy(allocation) == "calloc")
    builder.CreateMemSet(call, builder.getInt8(0), bytes, Align(protocol::alignmentOfMalloc));
  allocation.replaceAllUsesWith(call);
  allocation.eraseFromParent();
  for (User* user : call->users())
    if (auto* test = dyn_cast<ICmpInst>(user);
        test && test->isEquality() && any_of(test->operands(), IsaPred<ConstantPointerNull>))
      test->replaceAllUsesWith(builder.getInt1(!test->isTrueWhenEqual()));
}

void replaceByFree(CallBase& release) {
  IRBuilder<> builder(&release);
  builder.CreateCall(
      release.getModule()->getOrInsertFunction("free", builder.getVoidTy(), builder.getPtrTy()),
      {release.getArgOperand(0)});
  release.eraseFromParent();
}

} // namespace

bool isAllocation(const Value& value) {
  const StringRef name = builtinCalledBy(value);
  if (!is_contained({"malloc", "calloc", "_Znwm", "_Znam"}, name)) return false;
  const auto& call = cast<CallBase>(value);
  return call.getType()->isPointerTy() && call.arg_size() == (name == "calloc" ? 2 : 1) &&
         all_of(call.args(), [](const Value* size) { return size->getType()->isIntegerTy(64); });
}

bool isRelease(const Value& value) {
  return is_contained({"free", "_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm"}, builtinCalledBy(value)) &&
         isa<CallInst>(value) && value.getType()->isVoidTy() &&
         cast<CallInst>(value).getArgOperand(0)->getType()->isPointerTy();
}

const Instruction* allocationBehind(const Value& pointer) {
  SmallVector<const Value*> objects;
  getUnderlyingObjects(&pointer, objects, nullptr, /*MaxLookup=*/0);
  erase_if(objects, IsaPred<ConstantPointerNull>);
  return objects.size() == 1 && isAllocation(*objects.front()) ? cast<Instruction>(objects.front())
                                                               : nullptr;
}

SmallVector<const Instruction*, 2> releasesOf(const Instruction& allocation) {
  SmallVector<const Instruction*, 2> releases;
  for (const Instruction* pointer : addressesIn(allocation))
    for (const User* user : pointer->users())
      if (const auto* call = cast<Instruction>(user); allocationReleasedBy(*call) == &allocation)
        releases.push_back(call);
  return releases;
}

bool managesTemporary(const Instruction& instruction) {
  if (isAllocation(instruction)) return !releasesOf(instruction).empty();
  return allocationReleasedBy(instruction) != nullptr;
}

bool isLocalTo(const Value& variable, function_ref<bool(const Instruction&)> isInside) {
  const auto* local = dyn_cast<AllocaInst>(&variable);
  return local != nullptr && !PointerMayBeCaptured(local, /*ReturnCaptures=*/true) &&
         all_of(addressesIn(*local), [&](const Instruction* pointer) {
           return all_of(pointer->users(), [&](const User* each) {
             const auto& user = *cast<Instruction>(each);
             return !user.mayReadOrWriteMemory() || user.isLifetimeStartOrEnd() || isInside(user);
           });
         });
}

bool hasTemporaries(const Loop& loop) { return any_of(instructionsOf(loop), isAllocation); }

const Instruction* findStrayTemporary(const Loop& loop) {
  const BlockSet after = hasTemporaries(loop) ? blocksAfter(loop) : BlockSet();
  for (const Instruction& instruction : instructionsOf(loop)) {
    if (isAllocation(instruction) && !staysWithin(instruction, loop, after)) return &instruction;
    if (!isRelease(instruction)) continue;
    const Instruction* allocation = allocationReleasedBy(instruction);
    if (allocation == nullptr || !loop.contains(allocation)) return &instruction;
  }
  return nullptr;
}

void removeThrowsOfAllocations(const Loop& loop) {
  for (BasicBlock* block : loop.blocks())
    if (auto* call = dyn_cast<InvokeInst>(block->getTerminator()); call && managesTemporary(*call))
      changeToCall(call);
}

void normalizeTemporaries(Function& copy) {
  for (Instruction& instruction : make_early_inc_range(instructions(copy)))
    if (isAllocation(instruction))
      replaceByMalloc(cast<CallBase>(instruction));
    else if (isRelease(instruction))
      replaceByFree(cast<CallBase>(instruction));
}

} // namespace loopswap::embed
