// A stand-in for the runtime that runs each region's embedded copy, untransformed, on every call.
// It shows that copies, frames and exits are right, whatever the compiler makes of them.
// A run takes only every other call, so that the copies of its nests run too.
// At exit it writes "line copies originals work" for each nest to $COPY_RUNNER_LOG.
#include "protocol/side_exits.h"
#include "runtime/wire/unpack_bitcode.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/ExecutionEngine/ExecutionEngine.h>
#include <llvm/ExecutionEngine/MCJIT.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/TargetSelect.h>

#include <atomic>
#include <csetjmp>
#include <fstream>
#include <list>
#include <mutex>

namespace {

using namespace llvm;
using namespace loopswap::protocol;

struct Cell {
  std::uint64_t addressInput;
  std::uint64_t bytes;
};

struct Copy {
  const RegionDescriptor* descriptor = nullptr;

  LLVMContext context;
  std::unique_ptr<ExecutionEngine> engine;
  std::int32_t (*run)(Word* frame) = nullptr;
  std::vector<Cell> watched;
  std::atomic<long> calls = 0;
  std::atomic<long> copies = 0;
  std::atomic<long> originals = 0;
  std::atomic<double> work = 0;
};

/// Stands in for the guard and the check: a copy that is about to write a watched cell, or that
/// gets to a side call, is undone.
struct Attempt {
  const Copy* copy = nullptr;
  const Word* frame = nullptr;
  std::vector<std::pair<char*, std::string>> overwritten;
  std::jmp_buf abandon{};
};
thread_local Attempt attempt;

void beforeWrite(char* address, std::uint64_t bytes) {
  const auto first = reinterpret_cast<Word>(address);
  for (const Cell& cell : attempt.copy->watched)
    if (const Word at = attempt.frame[cell.addressInput];
        at != 0 && first < at + cell.bytes && at < first + bytes)
      std::longjmp(attempt.abandon, 1);
  attempt.overwritten.emplace_back(address, std::string(address, bytes));
}

void reportWrites(Function& region) {
  IRBuilder<> builder(region.getContext());
  auto* type =
      FunctionType::get(builder.getVoidTy(), {builder.getPtrTy(), builder.getInt64Ty()}, false);
  for (Instruction& instruction : instructions(region)) {
    builder.SetInsertPoint(&instruction);
    const auto report = [&](Value* address, Value* bytes) {
      if (isa<AllocaInst, CallInst>(getUnderlyingObject(address, 0))) return;
      Value* hook = builder.getInt64(reinterpret_cast<Word>(&beforeWrite));
      builder.CreateCall(type, builder.CreateIntToPtr(hook, builder.getPtrTy()),
                         {address, builder.CreateZExt(bytes, builder.getInt64Ty())});
    };
    if (auto* fill = dyn_cast<MemIntrinsic>(&instruction))
      report(fill->getDest(), fill->getLength());
    if (auto* store = dyn_cast<StoreInst>(&instruction))
      report(store->getPointerOperand(),
             builder.getInt64(region.getDataLayout().getTypeStoreSize(getLoadStoreType(store))));
  }
}

void addFrameEntry(Function& region) {
  IRBuilder<> builder(region.getContext());
  Function* entry =
      Function::Create(FunctionType::get(builder.getInt32Ty(), builder.getPtrTy(), false),
                       GlobalValue::ExternalLinkage, "run", region.getParent());
  builder.SetInsertPoint(BasicBlock::Create(region.getContext(), "", entry));
  SmallVector<Value*> arguments;
  for (const Argument& input : region.args()) {
    Value* word =
        builder.CreateConstGEP1_64(builder.getInt64Ty(), entry->getArg(0), input.getArgNo());
    const bool outputs = input.getArgNo() + 1 == region.arg_size();
    arguments.push_back(outputs ? word : builder.CreateLoad(input.getType(), word));
  }
  builder.CreateRet(builder.CreateCall(&region, arguments));
}

void compile(Copy& copy) {
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  const std::vector<std::uint8_t> bitcode =
      unpackBitcode(*copy.descriptor, copy.descriptor->bitcode);
  const StringRef bytes(reinterpret_cast<const char*>(bitcode.data()), bitcode.size());
  std::unique_ptr<Module> module = cantFail(parseBitcodeFile({bytes, "region"}, copy.context));
  Function& region = *module->getFunction(regionFunctionName);
  if (const NamedMDNode* cells = module->getNamedMetadata(watchedCellsMetadataName)) {
    for (const MDNode* cell : cells->operands())
      copy.watched.push_back({mdconst::extract<ConstantInt>(cell->getOperand(0))->getZExtValue(),
                              mdconst::extract<ConstantInt>(cell->getOperand(1))->getZExtValue()});
  }
  reportWrites(region);
  addFrameEntry(region);
  copy.engine.reset(EngineBuilder(std::move(module)).create());
  copy.run = reinterpret_cast<decltype(copy.run)>(copy.engine->getFunctionAddress("run"));
}

std::list<Copy>& allCopies() {
  static auto& copies = *new std::list<Copy>;
  return copies;
}

Copy& copyFor(RegionSlot& slot) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (slot.runtimeState == nullptr) {
    Copy& copy = allCopies().emplace_back();
    copy.descriptor = slot.descriptor;

    compile(copy);
    slot.runtimeState = &copy;
  }
  return *static_cast<Copy*>(slot.runtimeState);
}

std::int32_t tryCopy(const Copy& copy, Word* frame) {
  attempt = {.copy = &copy, .frame = frame};
  if (setjmp(attempt.abandon) == 0)
    if (const std::int32_t exit = copy.run(frame); exit != declinedExit) return exit;
  for (const auto& [address, bytes] : reverse(attempt.overwritten))
    bytes.copy(address, bytes.size());
  return runOriginalThenLeave;
}

[[gnu::destructor]] void writeLog() {
  const char* path = std::getenv("COPY_RUNNER_LOG");
  std::ofstream log(path != nullptr ? path : "/dev/null");
  for (const Copy& copy : allCopies())
    if ((copy.descriptor->flags & IsRun) == 0)
      log << copy.descriptor->line << ' ' << copy.copies << ' ' << copy.originals << ' '
          << copy.work << '\n';
}

} // namespace

std::int32_t loopswap_enter(RegionSlot* slot, Word* frame, Probe* /*probe*/) noexcept {
  const int error = errno;
  Copy& copy = copyFor(*slot);
  errno = error;
  const RegionDescriptor& region = *slot->descriptor;
  if ((region.flags & IsRun) != 0 && copy.calls++ % 2 != 0) return runOriginal;
  if (region.completeFrame != nullptr && region.completeFrame(frame) == 0)
    return runOriginalThenLeave;
  if (region.estimateWork != nullptr) copy.work = region.estimateWork(frame);
  const std::int32_t exit = tryCopy(copy, frame);
  if (exit > 0) ++copy.copies;
  return exit;
}

void loopswap_leave(RegionSlot* slot, Probe* /*probe*/) noexcept { ++copyFor(*slot).originals; }
