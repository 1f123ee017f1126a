#include "passes/embed/expand_dispatch.h"

#include "passes/embed/markers.h"
#include "passes/embed/region.h"

#include <llvm/IR/InstIterator.h>

#include <map>

namespace loopswap::embed {
namespace {

using namespace llvm;

constexpr unsigned probeWords = sizeof(protocol::Probe) / sizeof(protocol::Word);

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

CallInst* callRuntime(IRBuilderBase& builder, StringRef name, Type* result,
                      ArrayRef<Value*> arguments) {
  const SmallVector<Type*> parameters(arguments.size(), builder.getPtrTy());
  Function* thunk = thunkFor(*builder.GetInsertBlock()->getModule(), name,
                             FunctionType::get(result, parameters, false));
  CallInst* call = builder.CreateCall(thunk, arguments);
  call->setCallingConv(thunk->getCallingConv());
  return call;
}

/// `storage` has room for the probe and then the frame. Returns the marker's value, if it has one.
Value* expandMarker(CallInst& call, Marker marker, AllocaInst& storage) {
  IRBuilder<> builder(&call);
  switch (marker) {
  case Marker::Armed: {
    LoadInst* flag = builder.CreateLoad(builder.getInt32Ty(), call.getArgOperand(0));
    flag->setAtomic(AtomicOrdering::Monotonic);
    if (call.arg_size() == 1) return builder.CreateIsNotNull(flag);
    Value* bits = builder.getInt32(1);
    for (Value* size : drop_begin(call.args()))
      bits = builder.CreateOr(builder.CreateSExtOrTrunc(size, builder.getInt32Ty()), bits);
    return builder.CreateIsNotNull(builder.CreateAnd(flag, builder.CreateFreeze(bits)));
  }
  case Marker::Enter:
    for (const auto [index, input] : enumerate(drop_begin(call.args())))
      builder.CreateStore(toWord(builder, input),
                          addressOfWord(builder, &storage, probeWords + index));
    return callRuntime(
        builder, "loopswap_enter", builder.getInt32Ty(),
        {call.getArgOperand(0), addressOfWord(builder, &storage, probeWords), &storage});
  case Marker::Output:
    return loadWord(builder, call.getType(), &storage,
                    probeWords + cast<ConstantInt>(call.getArgOperand(0))->getZExtValue());
  case Marker::Leave:
    callRuntime(builder, "loopswap_leave", builder.getVoidTy(), {call.getArgOperand(0), &storage});
    break;
  case Marker::Access: break;
  }
  return nullptr;
}

AllocaInst* addStorage(Function& host, unsigned frameWords) {
  IRBuilder<> builder(&host.getEntryBlock(), host.getEntryBlock().begin());
  AllocaInst* storage = builder.CreateAlloca(
      ArrayType::get(builder.getInt64Ty(), probeWords + frameWords), nullptr, "loopswap.frame");
  // The program never indexes the frame, so it is no reason to give the host a stack canary.
  storage->setMetadata("stack-protector", MDNode::get(host.getContext(), ConstantAsMetadata::get(
                                                                             builder.getInt32(0))));
  return storage;
}

} // namespace

bool expandDispatch(Function& host, RegionTable& regions) {
  // Of the regions at one level of nesting, each ends before the next begins, so they share a
  // frame.
  struct Level {
    std::vector<CallInst*> markers;
    unsigned frameWords = 0;
  };
  std::map<std::size_t, Level> levels;
  for (Instruction& instruction : instructions(host))
    if (const auto marker = markerOf(instruction)) {
      EmbeddedRegion& region = regions.at(instruction);
      region.dispatched |= marker == Marker::Enter;
      Level& level = levels[regions.around(region).size()];
      level.markers.push_back(cast<CallInst>(&instruction));
      level.frameWords = std::max(level.frameWords, region.frameWords);
    }
  if (levels.empty()) return false;
  host.removeFnAttr(Attribute::Memory);
  for (const Level& level : make_second_range(levels)) {
    AllocaInst* storage = addStorage(host, level.frameWords);
    for (CallInst* call : level.markers) {
      if (Value* result = expandMarker(*call, markerOf(*call).value_or(Marker::Access), *storage))
        call->replaceAllUsesWith(result);
      call->eraseFromParent();
    }
  }
  return true;
}

} // namespace loopswap::embed
