#include "tools/opt/link_code.h"

#include "passes/tree/error.h"
#include "protocol/embedded_region.h"
#include "runtime/math/routines.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Support/TargetSelect.h>

#include <dlfcn.h>

namespace loopswap::opt {
namespace {

void check(llvm::Error error) {
  if (error)
    throw Error(Error::Kind::Bug, "the code cannot be loaded: " + llvm::toString(std::move(error)));
}

template <typename Value> Value checked(llvm::Expected<Value> expected) {
  check(expected.takeError());
  return std::forward<Value>(*expected);
}

void defineVectorMath(llvm::orc::LLJIT& jit) {
  llvm::orc::SymbolMap routines;
  for (const std::string_view function : protocol::vectorMathFunctions)
    for (const int registerBytes : {32, 64}) {
      const std::string name = protocol::vectorMathSymbol(function, registerBytes);
      routines[jit.mangleAndIntern(name)] = {
          llvm::orc::ExecutorAddr::fromPtr(math::routineNamed(name)),
          llvm::JITSymbolFlags::Exported};
    }
  check(jit.getProcessSymbolsJITDylib()->define(llvm::orc::absoluteSymbols(std::move(routines))));
}

llvm::orc::LLJIT& jit() {
  static const std::unique_ptr<llvm::orc::LLJIT> instance = [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    dlopen("libmvec.so.1", RTLD_NOW | RTLD_GLOBAL);
    std::unique_ptr<llvm::orc::LLJIT> created = checked(llvm::orc::LLJITBuilder().create());
    defineVectorMath(*created);
    return created;
  }();
  return *instance;
}

/// Every entry has the same symbol, so each needs a library of its own.
llvm::orc::JITDylib& newLibrary() {
  static int count = 0;
  return checked(jit().createJITDylib(std::to_string(count++)));
}

protocol::VariantEntry entryOf(llvm::orc::JITDylib& library) {
  return checked(jit().lookup(library, protocol::variantSymbolName))
      .toPtr<protocol::VariantEntry>();
}

/// Adds a variant's entry that takes the region's arguments from the frame.
void addEntry(llvm::Function& region) {
  llvm::IRBuilder<> builder(region.getContext());
  llvm::Type* word = builder.getInt64Ty();
  llvm::Function* entry = llvm::Function::Create(
      llvm::FunctionType::get(builder.getInt32Ty(), {builder.getPtrTy(), builder.getPtrTy()},
                              false),
      llvm::Function::ExternalLinkage, protocol::variantSymbolName, region.getParent());
  builder.SetInsertPoint(llvm::BasicBlock::Create(region.getContext(), "", entry));
  std::vector<llvm::Value*> arguments;
  for (const llvm::Argument& argument : region.args()) {
    llvm::Value* value = builder.CreateConstGEP1_64(word, entry->getArg(0), argument.getArgNo());
    // The last argument is the address of the outputs, which follow the inputs.
    if (argument.getArgNo() + 1 < region.arg_size()) {
      llvm::Type* type = argument.getType();
      llvm::Type* bits = builder.getIntNTy(region.getDataLayout().getTypeSizeInBits(type));
      value = builder.CreateBitOrPointerCast(
          builder.CreateTrunc(builder.CreateLoad(word, value), bits), type);
    }
    arguments.push_back(value);
  }
  llvm::CallInst* call = builder.CreateCall(&region, arguments);
  call->setCallingConv(region.getCallingConv());
  builder.CreateRet(call);
}

} // namespace

protocol::VariantEntry linkVariant(const std::string& object) {
  llvm::orc::JITDylib& library = newLibrary();
  check(jit().addObjectFile(library, llvm::MemoryBuffer::getMemBufferCopy(object)));
  return entryOf(library);
}

protocol::VariantEntry linkRegion(std::span<const std::uint8_t> bitcode) {
  auto context = std::make_unique<llvm::LLVMContext>();
  const llvm::StringRef bytes(reinterpret_cast<const char*>(bitcode.data()), bitcode.size());
  std::unique_ptr<llvm::Module> module =
      checked(llvm::parseBitcodeFile(llvm::MemoryBufferRef(bytes, "region"), *context));
  llvm::Function& region = *module->getFunction(protocol::regionFunctionName);
  region.addFnAttr(llvm::Attribute::NoInline);
  region.addFnAttr(llvm::Attribute::OptimizeNone);
  addEntry(region);
  llvm::orc::JITDylib& library = newLibrary();
  check(jit().addIRModule(library, {std::move(module), std::move(context)}));
  return entryOf(library);
}

} // namespace loopswap::opt
