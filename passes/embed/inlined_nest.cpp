#include "passes/embed/inlined_nest.h"

#include "passes/embed/fences.h"
#include "passes/embed/host_memory.h"
#include "passes/embed/loop_values.h"
#include "passes/embed/markers.h"
#include "passes/embed/pin_arithmetic.h"
#include "passes/embed/prepare_kernels.h"
#include "passes/embed/run_pass.h"
#include "passes/embed/runs.h"
#include "passes/embed/side_exits.h"
#include "passes/embed/stack_arrays.h"
#include "passes/embed/temporaries.h"

#include <llvm/Analysis/InstructionSimplify.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

std::vector<CallBase*> helperCallsIn(ArrayRef<BasicBlock*> blocks) {
  std::vector<CallBase*> calls;
  for (Instruction& instruction : instructionsOf(blocks))
    if (callsHelper(instruction)) calls.push_back(cast<CallBase>(&instruction));
  return calls;
}

void removeAllFences(Function& function) {
  SmallVector<CallInst*> fences;
  for (Instruction& instruction : instructions(function))
    if (isFence(instruction)) fences.push_back(cast<CallInst>(&instruction));
  removeFences(fences);
}

bool isUsedOutside(const Instruction& address, const Loop& nest) {
  return any_of(address.users(), [&](const User* each) {
    const auto& user = *cast<Instruction>(each);
    return isa<GetElementPtrInst>(user) ? isUsedOutside(user, nest)
                                        : !nest.contains(&user) && !user.isLifetimeStartOrEnd();
  });
}

/// Adds uses that keep the nest's results alive, and the locals that it shares in memory.
std::vector<Instruction*> holdBoundaryOf(const Loop& nest) {
  std::vector<Instruction*> holds;
  const auto hold = [&](Instruction& value, BasicBlock& block) {
    IRBuilder<> builder(block.getTerminator());
    holds.push_back(builder.CreateStore(&value, Constant::getNullValue(builder.getPtrTy()),
                                        /*isVolatile=*/true));
  };
  BasicBlock& entry = nest.getHeader()->getParent()->getEntryBlock();
  for (Instruction& local : entry)
    if (isa<AllocaInst>(local) && isUsedOutside(local, nest)) hold(local, entry);
  SmallVector<BasicBlock*> exits;
  nest.getUniqueExitBlocks(exits);
  for (BasicBlock* exit : exits)
    for (PHINode& result : exit->phis()) hold(result, *exit);
  return holds;
}

bool hasLifetime(const Value& local) { return any_of(local.users(), IsaPred<LifetimeIntrinsic>); }

} // namespace

// The copy must compute what the original computes at run time. So the rounding is settled before
// the code is cloned, and fences keep the constants that inlining exposes from being folded.
InlinedNest::InlinedNest(Loop& original, FunctionAnalysisManager& analyses)
    : original_(original), analyses_(analyses) {
  Function& host = *original.getHeader()->getParent();
  const bool fuses = targetFuses(host);
  findHelpers(original.getBlocks());
  pinSharedArithmetic(original.getBlocks(), analyses, fuses);
  for (Function* helper : helpers_) pinSharedArithmetic(blocksOf(*helper), analyses, fuses);

  ValueToValueMapTy clones;
  clone_ = CloneFunction(&host, clones);
  for (const auto& [value, cloned] : clones)
    if (isa<Argument, BasicBlock, Instruction>(value))
      counterparts_[cloned] = const_cast<Value*>(value);
  BasicBlock& header = *cast<BasicBlock>(clones[original.getHeader()]);
  if (isRun(original)) {
    closeRun(header, *cast<BasicBlock>(clones[&lastBlockOf(original)]));
    removeThrowsOfAllocations(*loopAt(header));
    analyses.invalidate(*clone_, PreservedAnalyses::none());
    declineFailures(*loopAt(header));
  }
  inlineHelpers(loopAt(header)->getBlocks());
  if (loopAt(header) == nullptr) return;
  fixStackArrays(*loopAt(header));
  analyses.invalidate(*clone_, PreservedAnalyses::none());
  keepsCalls_ = !removeSideCalls(header);
  if (keepsCalls_) return;
  promoteLocals(header);
  removeAllFences(*clone_);

  auto& dominators = analyses.getResult<DominatorTreeAnalysis>(*clone_);
  for (Loop* inner : to_vector(loopAt(header)->getSubLoops()))
    simplifyLoop(inner, &dominators, &analyses.getResult<LoopAnalysis>(*clone_), nullptr, nullptr,
                 nullptr, /*PreserveLCSSA=*/false);
  analyses.invalidate(*clone_, PreservedAnalyses::none());
  if (Loop* loop = loopAt(header); exitsMatch(*loop) && inputsMatch(*loop)) loop_ = loop;
}

InlinedNest::~InlinedNest() {
  analyses_.clear(*clone_, clone_->getName());
  clone_->eraseFromParent();
}

void InlinedNest::findHelpers(ArrayRef<BasicBlock*> blocks) {
  for (const CallBase* call : helperCallsIn(blocks))
    if (Function* helper = call->getCalledFunction(); helpers_.insert(helper))
      findHelpers(blocksOf(*helper));
}

void InlinedNest::inlineHelpers(ArrayRef<BasicBlock*> blocks) {
  fenceOperands(blocks, 0);
  for (Function* helper : helpers_) fenceOperands(blocksOf(*helper), 0);
  for (std::vector<CallBase*> calls = helperCallsIn(blocks); !calls.empty();) {
    CallBase* call = calls.back();
    calls.pop_back();
    InlineFunctionInfo result(nullptr, nullptr, nullptr, nullptr, /*UpdateProfile=*/false);
    if (InlineFunction(*call, result).isSuccess())
      copy_if(result.InlinedCallSites, std::back_inserter(calls),
              [](const CallBase* inner) { return callsHelper(*inner); });
  }
  for (Function* helper : helpers_) removeAllFences(*helper);
  analyses_.invalidate(*clone_, PreservedAnalyses::none());
}

/// Returns false if that leaves no loop.
bool InlinedNest::removeSideCalls(const BasicBlock& header) {
  Loop& loop = *loopAt(header);
  const BlockSet usual = usualBlocksOf(loop, isFence);
  if (usual.empty()) return false;
  if (usual.size() == loop.getNumBlocks()) return true;
  cutOffSideCalls(loop, usual);
  analyses_.invalidate(*clone_, PreservedAnalyses::none());
  return true;
}

void InlinedNest::promoteLocals(BasicBlock& header) {
  const std::vector<Instruction*> holds = holdBoundaryOf(*loopAt(header));
  // The second round promotes what was reached through a pointer in a struct or a descriptor.
  for (int round = 0; round < 2; ++round) {
    run(SROAPass(SROAOptions::PreserveCFG), *clone_, analyses_);
    for (Instruction& instruction : instructionsOf(*loopAt(header)))
      if (Value* simpler = simplifyInstruction(&instruction, clone_->getDataLayout()))
        instruction.replaceAllUsesWith(simpler);
    removeUnreadLocals(*clone_);
    removeDeadCode(*clone_);
  }
  for (Instruction* hold : holds) hold->eraseFromParent();
}

/// Null if a helper has turned out never to return, and so has ended the loop.
Loop* InlinedNest::loopAt(const BasicBlock& header) const {
  Loop* loop = analyses_.getResult<LoopAnalysis>(*clone_).getLoopFor(&header);
  return loop != nullptr && loop->getHeader() == &header ? loop : nullptr;
}

bool InlinedNest::exitsMatch(const Loop& loop) const {
  SmallVector<BasicBlock*> exits;
  SmallVector<BasicBlock*> originalExits;
  loop.getUniqueExitBlocks(exits);
  original_.getUniqueExitBlocks(originalExits);
  const auto correspond = [&](const PHINode& cloned, const PHINode& result) {
    return counterparts_.lookup(&cloned) == &result;
  };
  // The original may have exits that it reaches only by way of a side call or a failed allocation.
  const bool mayLackExits = hasSideCalls(loop) || isRun(loop);
  erase_if(exits, [](const BasicBlock* exit) { return leadsToSideCall(*exit); });
  return (mayLackExits || exits.size() == originalExits.size()) &&
         all_of(exits, [&](const BasicBlock* exit) {
           const auto* twin = cast_or_null<BasicBlock>(counterparts_.lookup(exit));
           return is_contained(originalExits, twin) &&
                  std::equal(exit->phis().begin(), exit->phis().end(), twin->phis().begin(),
                             twin->phis().end(), correspond);
         });
}

/// The host has no storage for a helper's locals, so the copy must be able to have its own.
bool InlinedNest::inputsMatch(Loop& loop) const {
  SmallPtrSet<const Value*, 8> added;
  for (const Instruction& instruction : instructionsOf(loop))
    for (const Value* operand : instruction.operands())
      if (isa<Instruction>(operand) && loop.isLoopInvariant(operand) &&
          counterparts_.count(operand) == 0)
        added.insert(operand);
  // The language does not bear on how a local is used.
  const HostMemory memory(loop, analyses_, Language::C);
  return all_of(added, [&](const Value* value) {
    return isa<AllocaInst>(value) && memory.useOf(*cast<AllocaInst>(value)) == LocalUse::Private;
  });
}

void InlinedNest::moveToOriginal(RegionCopy& region) {
  region.nest = &original_;
  region.header = original_.getHeader();
  region.entrance = original_.getLoopPreheader()->getTerminator();
  for (Exit& exit : region.exits) exit.block = cast<BasicBlock>(counterparts_.lookup(exit.block));
  for (Input& input : region.inputs) {
    if (input.host == nullptr || isa<Constant>(input.host)) continue;
    // Such a call may have been hoisted out of the clone's nest.
    if (const auto* call = dyn_cast<IntrinsicInst>(input.host);
        call != nullptr && call->getIntrinsicID() == Intrinsic::threadlocal_address)
      input.host = IRBuilder<>(region.entrance).CreateThreadLocalAddress(call->getArgOperand(0));
    else if (Value* counterpart = counterparts_.lookup(input.host))
      input.host = counterpart;
    else if (input.source != Source::Derived)
      reportFatalInternalError("loopswap lost an input of a nest with helpers");
  }
  dropLifetimesLikeClone();
}

/// Copying drops the lifetime of a local that a variant would leave dead for the code after it.
void InlinedNest::dropLifetimesLikeClone() {
  for (const Instruction& local : clone_->getEntryBlock()) {
    Value* own = counterparts_.lookup(&local);
    if (!isa_and_present<AllocaInst>(own) || hasLifetime(local)) continue;
    for (User* user : make_early_inc_range(own->users()))
      if (auto* marker = dyn_cast<LifetimeIntrinsic>(user)) marker->eraseFromParent();
  }
}

} // namespace loopswap::embed
