#include "passes/embed/side_exits.h"

#include "passes/embed/loop_values.h"
#include "passes/embed/representable.h"
#include "passes/embed/source_names.h"
#include "passes/embed/stack_arrays.h"
#include "passes/embed/temporaries.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

constexpr const char* sideCallMetadataName = "loopswap.side_call";

bool isOpaqueCall(const Instruction& instruction) {
  return isa<CallBase>(instruction) && !managesStack(instruction) &&
         !whyOpaque(instruction).empty();
}

/// The original must be able to go on timing its call afterwards, on the same stack.
bool mayBeSideCall(const Instruction& instruction) {
  const auto* call = dyn_cast<CallBase>(&instruction);
  return call != nullptr && !isa<CallBrInst>(call) &&
         !call->getCalledOperand()->getName().starts_with("llvm.coro.");
}

/// The blocks that can be reached from `starts` by steps to `next(block)`, within `allowed`.
template <class Next>
BlockSet reachedFrom(SmallVector<const BasicBlock*> starts, const BlockSet& allowed, Next next) {
  BlockSet reached;
  while (!starts.empty())
    if (const BasicBlock* block = starts.pop_back_val();
        allowed.contains(block) && reached.insert(block).second)
      append_range(starts, next(block));
  return reached;
}

BlockSet blocksBetween(const BasicBlock* first, SmallVector<const BasicBlock*> lasts,
                       const BlockSet& allowed) {
  const BlockSet ahead =
      reachedFrom({first}, allowed, [](const BasicBlock* block) { return successors(block); });
  return reachedFrom(std::move(lasts), ahead,
                     [](const BasicBlock* block) { return predecessors(block); });
}

BlockSet waysRound(const Loop& loop, const BlockSet& allowed) {
  SmallVector<BasicBlock*> latches;
  loop.getLoopLatches(latches);
  BlockSet inside;
  for (const BasicBlock* block : loop.blocks())
    if (allowed.contains(block)) inside.insert(block);
  return blocksBetween(loop.getHeader(), {latches.begin(), latches.end()}, inside);
}

/// A loop that calls in every iteration counts as a call, though it might have no iteration.
BlockSet blocksWithoutCalls(ArrayRef<BasicBlock*> blocks, ArrayRef<const Loop*> outermostFirst,
                            IsInlined isInlined) {
  const auto isSideCall = [&](const Instruction& each) {
    return isOpaqueCall(each) && mayBeSideCall(each) && !isInlined(each);
  };
  BlockSet allowed;
  for (const BasicBlock* block : blocks)
    if (none_of(*block, isSideCall)) allowed.insert(block);
  if (allowed.size() == blocks.size()) return allowed;
  for (const Loop* loop : reverse(outermostFirst))
    if (waysRound(*loop, allowed).empty()) allowed.erase(loop->getHeader());
  return allowed;
}

/// As in `if (step % 100 == 0) report()`, which is sure to happen.
bool isPeriodic(const Instruction& branch, const Loop& loop) {
  SmallSetVector<const Value*, 16> sources;
  sources.insert(branch.getOperand(0));
  for (std::size_t next = 0; next < sources.size(); ++next) {
    const auto* source = dyn_cast<Instruction>(sources[next]);
    if (source == nullptr || !loop.contains(source) || isa<LoadInst, PHINode>(source)) continue;
    if (is_contained({Instruction::SRem, Instruction::URem}, source->getOpcode())) {
      const Value* dividend = source->getOperand(0);
      while (isa<CastInst, BinaryOperator>(dividend))
        dividend = cast<Instruction>(dividend)->getOperand(0);
      if (const auto* phi = dyn_cast<PHINode>(dividend);
          phi && phi->getParent() == loop.getHeader())
        return true;
    }
    sources.insert_range(source->operand_values());
  }
  return false;
}

bool hasResults(const Loop& loop, const BlockSet& usual, IsInlined isInlined) {
  const auto isResult = [&](const Instruction& instruction) {
    const auto isOutside = [&](const User* user) {
      return !loop.contains(cast<Instruction>(user));
    };
    return isa<StoreInst, MemIntrinsic>(instruction) || isInlined(instruction) ||
           any_of(instruction.users(), isOutside);
  };
  return any_of(usual, [&](const BasicBlock* block) { return any_of(*block, isResult); });
}

/// A local that is born in the nest holds nothing before or after a call that a variant runs.
bool isBornIn(const Value& object, const Loop& loop) {
  return isa<AllocaInst>(object) && any_of(object.users(), [&](const User* user) {
           const auto* marker = dyn_cast<LifetimeIntrinsic>(user);
           return marker != nullptr && marker->getIntrinsicID() == Intrinsic::lifetime_start &&
                  loop.contains(marker);
         });
}

void letEscape(Value& pointer, BasicBlock::iterator before) {
  IRBuilder<> builder(before->getParent(), before);
  builder.CreateStore(&pointer, Constant::getNullValue(builder.getPtrTy()), /*isVolatile=*/true);
}

/// Keeps alias analysis from taking any of the objects for the function's own.
void letEscape(ArrayRef<const Value*> objects, const Loop& loop) {
  for (const Value* object : SmallSetVector<const Value*, 8>(objects.begin(), objects.end())) {
    auto* made = dyn_cast<Instruction>(const_cast<Value*>(object));
    if (made == nullptr && isa<Argument>(object))
      letEscape(*const_cast<Value*>(object), loop.getLoopPreheader()->getFirstInsertionPt());
    else if (made != nullptr && isIdentifiedFunctionLocal(made))
      if (const auto place = made->getInsertionPointAfterDef()) letEscape(*made, *place);
  }
}

/// The nest's results may be inputs of its next run. What the side calls could have made of them
/// will no longer show, so alias analysis must be kept from knowing anything about them.
void hideResults(const Loop& loop) {
  SmallVector<BasicBlock*> exits;
  loop.getUniqueExitBlocks(exits);
  SmallVector<const Value*> objects;
  for (BasicBlock* exit : exits)
    for (const PHINode& result : exit->phis())
      if (result.getType()->isPointerTy())
        getUnderlyingObjects(&result, objects, nullptr, /*MaxLookup=*/0);
  letEscape(objects, loop);
  for (BasicBlock* exit : exits)
    for (PHINode& result : exit->phis()) {
      IRBuilder<> builder(exit, exit->getFirstInsertionPt());
      result.replaceAllUsesWith(builder.CreateLoad(
          result.getType(), Constant::getNullValue(builder.getPtrTy()), /*isVolatile=*/true));
    }
}

/// Whether the code that stays may put an address into the local, as into a closure.
bool mayHoldAddress(const Value& local, ArrayRef<BasicBlock*> cut) {
  SmallSetVector<const Value*, 8> derived;
  derived.insert(&local);
  for (std::size_t next = 0; next < derived.size(); ++next)
    for (const User* user : derived[next]->users()) {
      const auto* use = cast<Instruction>(user);
      const auto* store = dyn_cast<StoreInst>(use);
      const Type* stored = store != nullptr ? store->getValueOperand()->getType() : nullptr;
      const bool storesNumber =
          stored != nullptr &&
          (stored->isFPOrFPVectorTy() || (stored->isIntegerTy() && !stored->isIntegerTy(64)));
      if (isa<GetElementPtrInst, PHINode, SelectInst>(use))
        derived.insert(use);
      else if (!storesNumber && !isa<LoadInst, LifetimeIntrinsic, MemSetInst>(use) &&
               !is_contained(cut, use->getParent()))
        return true;
    }
  return false;
}

/// A side call must not keep an iteration's own numbers in memory. Any other address that it is
/// given, or that its path passes on, may be known elsewhere by the time that the nest runs again.
void detachLocals(const Loop& loop, ArrayRef<BasicBlock*> cut) {
  SmallSetVector<Use*, 8> ownUses;
  SmallVector<const Value*> escaping;
  for (Instruction& instruction : instructionsOf(cut))
    for (Use& operand : instruction.operands()) {
      if (!operand->getType()->isPointerTy()) continue;
      SmallVector<const Value*> objects;
      getUnderlyingObjects(operand, objects, nullptr, /*MaxLookup=*/0);
      if (objects.size() == 1 && isBornIn(*objects.front(), loop) &&
          !mayHoldAddress(*objects.front(), cut))
        ownUses.insert(&operand);
      else if (operand != getLoadStorePointerOperand(&instruction))
        append_range(escaping, objects);
    }
  for (BasicBlock* block : cut)
    for (const BasicBlock* next : successors(block))
      for (const PHINode& phi : next->phis())
        if (phi.getType()->isPointerTy())
          getUnderlyingObjects(phi.getIncomingValueForBlock(block), escaping, nullptr,
                               /*MaxLookup=*/0);
  for (Use* use : ownUses) use->set(PoisonValue::get(use->get()->getType()));
  letEscape(escaping, loop);
}

/// Whether the function cannot return or come back to the loop, unless an exception is caught.
bool neverReturns(const BasicBlock& exit, const Loop& loop) {
  SmallSetVector<const BasicBlock*, 16> reached;
  reached.insert(&exit);
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const Instruction* jump = reached[next]->getTerminator();
    if (isa<ReturnInst>(jump) || loop.contains(jump)) return false;
    if (const auto* call = dyn_cast<InvokeInst>(jump))
      reached.insert(call->getNormalDest());
    else
      reached.insert_range(successors(jump));
  }
  return true;
}

/// Whether it makes a call and goes straight on to return nothing or a constant. A search that has
/// found something returns a result.
bool reportsAndGivesUp(const BasicBlock& exit) {
  SmallSetVector<const BasicBlock*, 4> path;
  for (const BasicBlock* block = &exit; block != nullptr && path.insert(block);)
    block = block->getUniqueSuccessor();
  const auto* end = dyn_cast<ReturnInst>(path.back()->getTerminator());
  if (end == nullptr || (none_of(exit, isOpaqueCall) && none_of(exit, isRelease))) return false;
  const Value* result = end->getReturnValue();
  for (std::size_t step = path.size() - 1; result != nullptr && step > 0; --step)
    result = result->DoPHITranslation(path[step], path[step - 1]);
  return result == nullptr || isa<Constant>(result);
}

} // namespace

BlockSet usualBlocksOf(const Loop& loop, IsInlined isInlined) {
  const auto loops = loop.getLoopsInPreorder();
  BlockSet allowed = blocksWithoutCalls(loop.getBlocks(), loops, isInlined);
  if (allowed.size() == loop.getNumBlocks()) return allowed;
  BlockSet usual = waysRound(loop, allowed);
  bool ends = false;
  for (const BasicBlock* block : usual)
    for (const BasicBlock* next : successors(block)) {
      ends |= !loop.contains(next);
      if (!loop.contains(next) || usual.contains(next)) continue;
      const Instruction& branch = *block->getTerminator();
      if (!isa<BranchInst, SwitchInst>(branch) || any_of(loops, [&](const Loop* around) {
            return around->contains(block) && isPeriodic(branch, *around);
          }))
        return {};
    }
  return ends && hasResults(loop, usual, isInlined) ? usual : BlockSet();
}

BlockSet usualBlocksOf(Function& function, IsInlined isInlined) {
  const DominatorTree dominators(function);
  const LoopInfo loops(dominators);
  const auto all = loops.getLoopsInPreorder();
  SmallVector<const BasicBlock*> returns;
  for (const BasicBlock& block : function)
    if (isa<ReturnInst>(block.getTerminator())) returns.push_back(&block);
  return blocksBetween(&function.getEntryBlock(), returns,
                       blocksWithoutCalls(blocksOf(function), all, isInlined));
}

void cutOffSideCalls(Loop& loop, const BlockSet& usual) {
  SmallVector<BasicBlock*> kept;
  SmallVector<BasicBlock*> cut;
  BlockSet usualTargets;
  for (BasicBlock* block : loop.blocks()) (usual.contains(block) ? kept : cut).push_back(block);
  if (cut.empty()) return;
  for (const BasicBlock* block : kept)
    for (const BasicBlock* next : successors(block))
      if (usual.contains(next) || !loop.contains(next)) usualTargets.insert(next);
  hideResults(loop);
  detachLocals(loop, cut);

  Function& host = *loop.getHeader()->getParent();
  BasicBlock* end = BasicBlock::Create(host.getContext(), "", &host);
  IRBuilder<>(end).CreateUnreachable();
  for (BasicBlock* block : cut) {
    Instruction* jump = block->getTerminator();
    for (const unsigned edge : seq(jump->getNumSuccessors()))
      if (BasicBlock* next = jump->getSuccessor(edge);
          usualTargets.contains(next) || next == loop.getHeader()) {
        next->removePredecessor(block, /*KeepOneInputPHIs=*/true);
        jump->setSuccessor(edge, end);
      }
  }
  for (BasicBlock* block : cut) {
    SmallSetVector<BasicBlock*, 4> sources;
    for (BasicBlock* before : predecessors(block))
      if (usual.contains(before)) sources.insert(before);
    for (BasicBlock* source : sources)
      SplitBlockPredecessors(block, source, ".side")
          ->getTerminator()
          ->setMetadata(sideCallMetadataName, MDNode::get(host.getContext(), {}));
  }
}

bool leadsToSideCall(const BasicBlock& exit) {
  return exit.getTerminator()->hasMetadata(sideCallMetadataName);
}

bool hasSideCalls(const Loop& loop) {
  SmallVector<BasicBlock*> exits;
  loop.getUniqueExitBlocks(exits);
  return any_of(exits, [](const BasicBlock* exit) { return leadsToSideCall(*exit); });
}

void declineFailures(const Loop& run) {
  const BasicBlock* latch = run.getLoopLatch();
  SmallVector<BasicBlock*> exits;
  run.getUniqueExitBlocks(exits);
  for (BasicBlock* exit : exits)
    if (!is_contained(successors(latch), exit))
      exit->getTerminator()->setMetadata(sideCallMetadataName, MDNode::get(exit->getContext(), {}));
}

BlockSet blocksThatMayReturn(const Function& function) {
  BlockSet returning;
  SmallVector<const BasicBlock*> pending;
  for (const BasicBlock& block : function)
    if (isa<ReturnInst>(block.getTerminator())) pending.push_back(&block);
  while (!pending.empty())
    if (const BasicBlock* block = pending.pop_back_val(); returning.insert(block).second)
      append_range(pending, predecessors(block));
  return returning;
}

BlockSet failuresOf(const Loop& loop) {
  SmallVector<BasicBlock*> exits;
  loop.getUniqueExitBlocks(exits);
  erase_if(exits, [](const BasicBlock* exit) { return leadsToSideCall(*exit); });
  // A loop's own test is in one of these two, and the program may well end after it.
  const auto followsOwnTest = [&](const BasicBlock* exit) {
    return is_contained(predecessors(exit), loop.isLoopExiting(loop.getHeader())
                                                ? loop.getHeader()
                                                : loop.getLoopLatch());
  };
  BlockSet failures;
  for (const BasicBlock* exit : exits)
    if (neverReturns(*exit, loop) || (!followsOwnTest(exit) && reportsAndGivesUp(*exit)))
      failures.insert(exit);
  if (failures.size() == exits.size()) failures.remove_if(followsOwnTest);
  return failures.size() < exits.size() ? failures : BlockSet();
}

unsigned lineOfSideExit(const BasicBlock& exit) {
  constexpr std::size_t mostBlocks = 8;
  SmallSetVector<const BasicBlock*, 16> reached;
  reached.insert(&exit);
  for (std::size_t next = 0; next < std::min(reached.size(), mostBlocks); ++next) {
    for (const Instruction& instruction : *reached[next])
      if (const unsigned line = lineOf(instruction.getDebugLoc().get());
          line != 0 && isOpaqueCall(instruction))
        return line;
    reached.insert_range(successors(reached[next]));
  }
  return lineOf(exit.getTerminator()->getDebugLoc().get());
}

} // namespace loopswap::embed
