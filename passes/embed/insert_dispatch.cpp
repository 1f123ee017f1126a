#include "passes/embed/insert_dispatch.h"

#include "passes/embed/add_slot.h"
#include "passes/embed/markers.h"
#include "passes/embed/variant_effects.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

/// Roughly what LLVM's inliner charges for the instructions that a dispatch is made of.
int inlineCostOf(const Function& function) {
  constexpr int costPerInstruction = 5;
  const auto isCharged = [](const Instruction& instruction) {
    return isa<LoadInst, StoreInst, ICmpInst, MemIntrinsic>(instruction) ||
           (instruction.isTerminator() && instruction.getNumSuccessors() > 1);
  };
  return costPerInstruction * static_cast<int>(count_if(instructions(function), isCharged));
}

class DispatchInserter {
public:
  DispatchInserter(const RegionCopy& region, unsigned number, GlobalVariable& slot)
      : region_(region), number_(number), effects_(effectsOfVariants(region)),
        host_(*region.kernel->function), slot_(&slot), builder_(region.entrance),
        unlikely_(MDBuilder(host_.getContext()).createUnlikelyBranchWeights()) {}

  void insert() {
    const int costBefore = inlineCostOf(host_);
    host_.removeFnAttr(Attribute::Memory);
    BasicBlock* before = region_.entrance->getParent();
    BasicBlock* original = before->splitBasicBlock(region_.entrance, "loopswap.original");
    BasicBlock* armed = addBlock("loopswap.armed");
    before->getTerminator()->eraseFromParent();
    builder_.SetInsertPoint(before);
    CallInst* isArmed = mark(Marker::Armed, builder_.getInt1Ty(), slotAndSizes());
    builder_.CreateCondBr(isArmed, armed, original, unlikely_);

    builder_.SetInsertPoint(armed);
    CallInst* exitNumber = enter();
    BasicBlock* ran = addBlock("loopswap.ran");
    builder_.CreateCondBr(builder_.CreateICmpSGT(exitNumber, builder_.getInt32(0)), ran, original);

    builder_.SetInsertPoint(region_.entrance);
    PHINode* pending = builder_.CreatePHI(builder_.getInt32Ty(), 2);
    pending->addIncoming(builder_.getInt32(protocol::runOriginal), before);
    pending->addIncoming(exitNumber, armed);

    // Only this path has the variant's writes, so the original's way in clobbers nothing.
    builder_.SetInsertPoint(ran);
    accessWrittenMemory(ModRefInfo::ModRef);
    if (effects_.setsErrno)
      mark(Marker::Access, builder_.getVoidTy(), {}, MemoryEffects::errnoMemOnly());
    restoreMemory();
    SwitchInst* choice = builder_.CreateSwitch(exitNumber, ran);
    for (const auto& [index, exit] : enumerate(region_.exits)) {
      BasicBlock* taken = joinAt(exit, pending);
      if (index == 0)
        choice->setDefaultDest(taken);
      else
        choice->addCase(builder_.getInt32(index + 1), taken);
    }
    // The host is to be inlined, and to learn its callers' constants, as readily as before.
    isArmed->addFnAttr(Attribute::get(host_.getContext(), "call-inline-cost",
                                      std::to_string(costBefore - inlineCostOf(host_))));
  }

private:
  BasicBlock* addBlock(const char* name) {
    return BasicBlock::Create(host_.getContext(), name, &host_, region_.header);
  }

  CallInst* mark(Marker marker, Type* result, ArrayRef<Value*> arguments,
                 MemoryEffects effects = MemoryEffects::none()) {
    return createMarker(builder_, marker, number_, result, arguments, effects);
  }

  SmallVector<Value*> slotAndSizes() const {
    SmallVector<Value*> arguments = {slot_};
    for (const unsigned input : testedSizesOf(region_))
      arguments.push_back(region_.inputs[input].host);
    return arguments;
  }

  Value* addressOfCell(const Input& cell) {
    return builder_.CreateConstInBoundsGEP1_64(builder_.getInt8Ty(), cell.host, cell.offset);
  }

  Align alignmentOfCell(const Input& cell) const {
    return commonAlignment(cell.host->getPointerAlignment(host_.getDataLayout()), cell.offset);
  }

  void copyLocal(Value* to, Value* from) {
    const auto* local = cast<AllocaInst>(from);
    builder_.CreateMemCpy(to, local->getAlign(), from, local->getAlign(),
                          local->getAllocationSize(host_.getDataLayout())->getFixedValue());
  }

  Value* valueToPass(const Input& input) {
    if (input.source == Source::Value) return input.host;
    if (input.source == Source::Cell)
      return builder_.CreateAlignedLoad(input.type, addressOfCell(input), alignmentOfCell(input));
    Instruction* shadow = cast<AllocaInst>(input.host)->clone();
    shadow->setMetadata(LLVMContext::MD_DIAssignID, nullptr);
    shadow->insertBefore(host_.getEntryBlock().begin());
    copyLocal(shadow, input.host);
    return shadow;
  }

  CallInst* enter() {
    for (const Input& input : region_.inputs)
      if (input.source != Source::Derived) passed_.push_back(valueToPass(input));
    SmallVector<Value*> arguments = {slot_};
    append_range(arguments, passed_);
    CallInst* call = mark(Marker::Enter, builder_.getInt32Ty(), arguments,
                          effects_.readsElsewhere ? MemoryEffects::readOnly()
                                                  : MemoryEffects::argMemOnly(ModRefInfo::Ref));
    if (effects_.captures)
      for (const unsigned index : seq(1U, call->arg_size()))
        call->removeParamAttr(index, Attribute::Captures);
    return call;
  }

  void accessWrittenMemory(ModRefInfo access) {
    for (const auto& [input, aliasFacts] : effects_.writes) {
      SmallVector<Value*> pointers;
      // A cell's first value is not known on the original's path, so it is loaded again.
      if (input)
        pointers.push_back(region_.inputs[*input].source == Source::Cell
                               ? valueToPass(region_.inputs[*input])
                               : passed_[*input]);
      CallInst* call = mark(Marker::Access, builder_.getVoidTy(), pointers,
                            input ? MemoryEffects::argMemOnly(access) : MemoryEffects(access));
      call->setMetadata(LLVMContext::MD_tbaa, aliasFacts.TBAA);
      call->setMetadata(LLVMContext::MD_alias_scope, aliasFacts.Scope);
      call->setMetadata(LLVMContext::MD_noalias, aliasFacts.NoAlias);
    }
  }

  Value* loadOutput(Type* type, unsigned output) {
    return mark(Marker::Output, type, {builder_.getInt32(region_.inputs.size() + output)});
  }

  /// Shadows come first, since a cell may lie inside one.
  void restoreMemory() {
    for (const auto& [input, shadow] : zip(region_.inputs, passed_))
      if (input.source == Source::Shadow && input.written) copyLocal(input.host, shadow);
    for (const auto& [input, first] : zip(region_.inputs, passed_))
      if (input.source == Source::Cell && input.written)
        restoreCell(input, first, loadOutput(input.type, input.cellOutput));
  }

  /// A global that the region left alone may be another thread's to write.
  void restoreCell(const Input& cell, Value* first, Value* last) {
    BasicBlock* next = nullptr;
    if (isa<GlobalVariable>(cell.host)) {
      BasicBlock* changed = addBlock("loopswap.changed");
      next = addBlock("loopswap.ran");
      Value* old = toWord(builder_, first);
      builder_.CreateCondBr(builder_.CreateICmpNE(old, toWord(builder_, last)), changed, next);
      builder_.SetInsertPoint(changed);
    }
    builder_.CreateAlignedStore(last, addressOfCell(cell), alignmentOfCell(cell));
    if (next == nullptr) return;
    builder_.CreateBr(next);
    builder_.SetInsertPoint(next);
  }

  /// Merges the original's way out with a variant's, and returns the block for the latter.
  BasicBlock* joinAt(const Exit& exit, Value* pending) {
    BasicBlock* after = exit.block->splitBasicBlock(exit.block->getFirstNonPHIIt());
    BasicBlock* timed = addBlock("loopswap.leave");
    BasicBlock* variant = addBlock("loopswap.exit");
    exit.block->getTerminator()->eraseFromParent();
    builder_.SetInsertPoint(exit.block);
    builder_.CreateCondBr(builder_.CreateIsNotNull(pending), timed, after, unlikely_);
    builder_.SetInsertPoint(timed);
    // Verify mode looks for the original's results where it told a variant to put them.
    for (const auto& [input, shadow] : zip(region_.inputs, passed_))
      if (input.source == Source::Shadow && input.written) copyLocal(shadow, input.host);
    accessWrittenMemory(ModRefInfo::Ref);
    mark(Marker::Leave, builder_.getVoidTy(), {slot_});
    builder_.CreateBr(after);

    builder_.SetInsertPoint(variant);
    unsigned output = exit.firstOutput;
    for (PHINode& result : exit.block->phis()) {
      PHINode* merged = PHINode::Create(result.getType(), 3, "", after->begin());
      result.replaceAllUsesWith(merged);
      merged->addIncoming(&result, exit.block);
      merged->addIncoming(&result, timed);
      merged->addIncoming(loadOutput(result.getType(), output++), variant);
    }
    builder_.CreateBr(after);
    return variant;
  }

  const RegionCopy& region_;
  unsigned number_;
  VariantEffects effects_;
  Function& host_;
  GlobalVariable* slot_;
  IRBuilder<> builder_;
  MDNode* unlikely_;
  std::vector<Value*> passed_;
};

} // namespace

void insertDispatch(const RegionCopy& region, unsigned number, GlobalVariable& slot) {
  DispatchInserter(region, number, slot).insert();
}

} // namespace loopswap::embed
