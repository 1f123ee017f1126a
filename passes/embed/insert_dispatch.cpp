#include "passes/embed/insert_dispatch.h"

#include "passes/embed/find_nests.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Support/xxhash.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

constexpr unsigned probeWords = sizeof(protocol::Probe) / sizeof(protocol::Word);
/// What LLVM's inliner charges for an instruction.
constexpr int inlineCostPerInstruction = 5;

GlobalVariable* addConstant(Module& module, Constant* value, const char* name) {
  auto* global =
      new GlobalVariable(module, value->getType(), true, GlobalValue::PrivateLinkage, value, name);
  global->setUnnamedAddr(GlobalValue::UnnamedAddr::Global);
  return global;
}

Constant* addText(Module& module, StringRef text) {
  return addConstant(module, ConstantDataArray::getString(module.getContext(), text),
                     "loopswap.text");
}

std::uint32_t flagsOf(const Region& region) {
  const bool strict = any_of(instructions(*region.copy), [](const Instruction& instruction) {
    return isa<BinaryOperator, FCmpInst, CallInst>(instruction) &&
           isa<FPMathOperator>(instruction) && !instruction.hasAllowReassoc();
  });
  const bool free = any_of(instructions(*region.copy), [](const Instruction& instruction) {
    return isa<FPMathOperator>(instruction) &&
           (instruction.hasAllowReassoc() || instruction.hasAllowReciprocal() ||
            instruction.hasApproxFunc());
  });
  return (free ? protocol::RoundsFreely : 0U) |
         (region.kernel->fast ? protocol::FastMathRequested : 0U) |
         (strict ? 0U : protocol::ToleratesFlushing);
}

/// An array of protocol::MathFunction.
Constant* addMathFunctions(Module& module, const Region& region) {
  if (region.mathFunctions.empty()) return nullptr;
  SmallVector<Constant*> entries;
  for (Function* function : region.mathFunctions)
    entries.push_back(ConstantStruct::getAnon({addText(module, function->getName()), function}));
  return addConstant(module, ConstantStruct::getAnon(entries), "loopswap.functions");
}

/// Field for field a protocol::RegionDescriptor.
Constant* addDescriptor(Module& module, const Region& region) {
  LLVMContext& context = module.getContext();
  IRBuilder<> values(context);
  SmallVector<std::uint8_t> roles;
  SmallVector<Constant*> names;
  for (const Input& input : region.inputs) {
    roles.push_back(static_cast<std::uint8_t>(input.role));
    names.push_back(addText(module, input.name));
  }
  const ArrayRef<std::uint8_t> bytes = arrayRefFromStringRef(region.bitcode);
  GlobalVariable* bitcode =
      addConstant(module, ConstantDataArray::get(context, bytes), "loopswap.bitcode");
  bitcode->setAlignment(Align(4));
  const XXH128_hash_t hash = xxh3_128bits(bytes);
  const auto orNull = [&](Constant* function) {
    return function != nullptr ? function : Constant::getNullValue(values.getPtrTy());
  };
  Constant* nameTable = ConstantArray::get(ArrayType::get(values.getPtrTy(), names.size()), names);
  return addConstant(
      module,
      ConstantStruct::getAnon(
          {values.getInt32(protocol::regionAbiVersion), values.getInt32(flagsOf(region)),
           addText(module, region.kernel->name), addText(module, fileOf(*region.kernel->function)),
           values.getInt32(region.line), values.getInt32(region.inputs.size()),
           values.getInt32(region.outputCount), values.getInt32(region.loopDepth),
           addConstant(module, ConstantDataArray::get(context, roles), "loopswap.roles"),
           addConstant(module, nameTable, "loopswap.names"), bitcode, values.getInt64(bytes.size()),
           values.getInt64(hash.low64), values.getInt64(hash.high64), orNull(region.completeFrame),
           orNull(region.estimateWork), orNull(addMathFunctions(module, region)),
           values.getInt64(region.mathFunctions.size())}),
      "loopswap.descriptor");
}

GlobalVariable* addSlot(Module& module, const Region& region) {
  IRBuilder<> values(module.getContext());
  Constant* initial = ConstantStruct::getAnon({values.getInt32(1), values.getInt32(0),
                                               Constant::getNullValue(values.getPtrTy()),
                                               addDescriptor(module, region)});
  return new GlobalVariable(module, initial->getType(), false, GlobalValue::InternalLinkage,
                            initial, "loopswap.slot");
}

/// Calls the runtime's function `name` while saving the caller's registers, so that the disarmed
/// path need not. The reference is weak: without the runtime, the slot disarms itself.
Function* thunkFor(Module& module, StringRef name, FunctionType* type) {
  const std::string thunkName = name.str() + ".thunk";
  if (Function* existing = module.getFunction(thunkName)) return existing;
  auto* runtime = cast<Function>(module.getOrInsertFunction(name, type).getCallee());
  if (runtime->isDeclaration()) runtime->setLinkage(GlobalValue::ExternalWeakLinkage);
  Function* thunk =
      Function::createWithDefaultAttr(type, GlobalValue::InternalLinkage, 0, thunkName, &module);
  thunk->setCallingConv(CallingConv::PreserveMost);
  for (const auto kind : {Attribute::NoInline, Attribute::NoUnwind, Attribute::OptimizeNone})
    thunk->addFnAttr(kind);

  IRBuilder<> builder(BasicBlock::Create(module.getContext(), "", thunk));
  BasicBlock* present = BasicBlock::Create(module.getContext(), "", thunk);
  BasicBlock* absent = BasicBlock::Create(module.getContext(), "", thunk);
  const auto leaveWith = [&](Value* result) {
    builder.CreateRet(type->getReturnType()->isVoidTy() ? nullptr : result);
  };
  builder.CreateCondBr(builder.CreateIsNull(runtime), absent, present);
  builder.SetInsertPoint(present);
  leaveWith(builder.CreateCall(runtime, SmallVector<Value*>(make_pointer_range(thunk->args()))));
  builder.SetInsertPoint(absent);
  builder.CreateStore(builder.getInt32(0), thunk->getArg(0))->setAtomic(AtomicOrdering::Monotonic);
  leaveWith(builder.getInt32(protocol::runOriginal));
  return thunk;
}

class Dispatcher {
public:
  /// `storage` has room for the probe and then the frame.
  Dispatcher(const Region& region, AllocaInst& storage)
      : region_(region), host_(*storage.getFunction()), storage_(storage),
        slot_(addSlot(*host_.getParent(), region)), builder_(region.entrance),
        unlikely_(MDBuilder(host_.getContext()).createUnlikelyBranchWeights()) {}

  void insert() {
    const unsigned sizeBefore = host_.getInstructionCount();
    BasicBlock* before = region_.entrance->getParent();
    BasicBlock* original = before->splitBasicBlock(region_.entrance, "loopswap.original");
    BasicBlock* armed = addBlock("loopswap.armed");
    before->getTerminator()->eraseFromParent();
    builder_.SetInsertPoint(before);
    LoadInst* flag = builder_.CreateLoad(builder_.getInt32Ty(), slot_);
    flag->setAtomic(AtomicOrdering::Monotonic);
    builder_.CreateCondBr(builder_.CreateIsNotNull(flag), armed, original, unlikely_);

    builder_.SetInsertPoint(armed);
    Value* frame = addressOfWord(builder_, &storage_, probeWords);
    fillFrame(frame);
    CallInst* verdict =
        callRuntime("loopswap_enter", builder_.getInt32Ty(), {slot_, frame, &storage_});
    BasicBlock* ran = addBlock("loopswap.ran");
    builder_.CreateCondBr(builder_.CreateICmpSGT(verdict, builder_.getInt32(0)), ran, original);

    builder_.SetInsertPoint(region_.entrance);
    PHINode* pending = builder_.CreatePHI(builder_.getInt32Ty(), 2);
    pending->addIncoming(builder_.getInt32(protocol::runOriginal), before);
    pending->addIncoming(verdict, armed);

    builder_.SetInsertPoint(ran);
    restoreMemory(frame);
    SwitchInst* choice = builder_.CreateSwitch(verdict, ran);
    for (const auto& [index, exit] : enumerate(region_.exits)) {
      BasicBlock* taken = joinAt(exit, frame, pending);
      if (index == 0)
        choice->setDefaultDest(taken);
      else
        choice->addCase(builder_.getInt32(index + 1), taken);
    }
    // The host is to be inlined, and to learn its callers' constants, as readily as before.
    const int added = static_cast<int>(host_.getInstructionCount() - sizeBefore);
    verdict->addFnAttr(Attribute::get(host_.getContext(), "call-inline-cost",
                                      std::to_string(-added * inlineCostPerInstruction)));
  }

private:
  BasicBlock* addBlock(const char* name) {
    return BasicBlock::Create(host_.getContext(), name, &host_, region_.header);
  }

  CallInst* callRuntime(StringRef name, Type* result, ArrayRef<Value*> arguments) {
    const SmallVector<Type*> parameters(arguments.size(), builder_.getPtrTy());
    Function* thunk =
        thunkFor(*host_.getParent(), name, FunctionType::get(result, parameters, false));
    CallInst* call = builder_.CreateCall(thunk, arguments);
    call->setCallingConv(thunk->getCallingConv());
    return call;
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
    shadow->insertBefore(storage_.getIterator());
    copyLocal(shadow, input.host);
    return shadow;
  }

  void fillFrame(Value* frame) {
    for (const auto& [index, input] : enumerate(region_.inputs)) {
      if (input.source == Source::Derived) break;
      passed_.push_back(valueToPass(input));
      builder_.CreateStore(toWord(builder_, passed_.back()), addressOfWord(builder_, frame, index));
    }
  }

  Value* loadOutput(Value* frame, Type* type, unsigned output) {
    return loadWord(builder_, type, frame, region_.inputs.size() + output);
  }

  /// Shadows come first, since a cell may lie inside one.
  void restoreMemory(Value* frame) {
    for (const auto& [input, shadow] : zip(region_.inputs, passed_))
      if (input.source == Source::Shadow && input.written) copyLocal(input.host, shadow);
    for (const auto& [input, first] : zip(region_.inputs, passed_))
      if (input.source == Source::Cell && input.written)
        restoreCell(input, first, loadOutput(frame, input.type, input.cellOutput));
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
  BasicBlock* joinAt(const Exit& exit, Value* frame, Value* pending) {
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
    callRuntime("loopswap_leave", builder_.getVoidTy(), {slot_, &storage_})
        ->addFnAttr(Attribute::get(host_.getContext(), "call-inline-cost", "0"));
    builder_.CreateBr(after);

    builder_.SetInsertPoint(variant);
    unsigned output = exit.firstOutput;
    for (PHINode& result : exit.block->phis()) {
      PHINode* merged = PHINode::Create(result.getType(), 3, "", after->begin());
      result.replaceAllUsesWith(merged);
      merged->addIncoming(&result, exit.block);
      merged->addIncoming(&result, timed);
      merged->addIncoming(loadOutput(frame, result.getType(), output++), variant);
    }
    builder_.CreateBr(after);
    return variant;
  }

  const Region& region_;
  Function& host_;
  AllocaInst& storage_;
  GlobalVariable* slot_;
  IRBuilder<> builder_;
  MDNode* unlikely_;
  std::vector<Value*> passed_;
};

} // namespace

void insertDispatch(Function& host, const std::vector<Region>& regions) {
  std::size_t frameWords = 0;
  for (const Region& region : regions)
    frameWords = std::max(frameWords, region.inputs.size() + region.outputCount);
  IRBuilder<> builder(&host.getEntryBlock(), host.getEntryBlock().begin());
  AllocaInst* storage = builder.CreateAlloca(
      ArrayType::get(builder.getInt64Ty(), probeWords + frameWords), nullptr, "loopswap.frame");
  host.removeFnAttr(Attribute::Memory);
  for (const Region& region : regions) Dispatcher(region, *storage).insert();
}

} // namespace loopswap::embed
