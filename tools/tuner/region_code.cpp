#include "tools/tuner/region_code.h"

#include "protocol/variant_entry.h"
#include "tools/worker/server.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/BinaryFormat/ELF.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/ObjCopy/ConfigManager.h>
#include <llvm/ObjCopy/ObjCopy.h>
#include <llvm/Object/Binary.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

#include <llvm-c/Transforms/PassBuilder.h>

namespace loopswap::tuner {
namespace {

using namespace llvm;

void check(Error error) {
  if (error) throw std::runtime_error(toString(std::move(error)));
}

template <class T> T checked(Expected<T> value) {
  check(value.takeError());
  return std::move(*value);
}

MemoryBufferRef bufferOf(const protocol::Bytes& bytes) { return {toStringRef(bytes), "region"}; }

Function& regionIn(Module& module) {
  Function* region = module.getFunction(protocol::regionFunctionName);
  if (!region || region->arg_empty()) throw std::runtime_error("the bitcode holds no region");
  return *region;
}

void addEntry(Function& region) {
  IRBuilder<> builder(region.getContext());
  Function* entry = Function::Create(
      FunctionType::get(builder.getInt32Ty(), {builder.getPtrTy(), builder.getPtrTy()}, false),
      Function::ExternalLinkage, protocol::variantSymbolName, region.getParent());
  entry->setDoesNotThrow();
  builder.SetInsertPoint(BasicBlock::Create(region.getContext(), "", entry));
  SmallVector<Value*> arguments;
  for (const Argument& argument : region.args()) {
    Value* word =
        builder.CreateConstGEP1_64(builder.getInt64Ty(), entry->getArg(0), argument.getArgNo());
    Type* type = argument.getType();
    Type* stored = type->isIntegerTy() ? builder.getInt64Ty() : type;
    const bool isOutputs = argument.getArgNo() + 1 == region.arg_size();
    arguments.push_back(isOutputs ? word
                                  : builder.CreateTrunc(builder.CreateLoad(stored, word), type));
  }
  builder.CreateRet(builder.CreateCall(&region, arguments));
  region.removeFnAttr(Attribute::AlwaysInline);
  region.addFnAttr(Attribute::NoInline);
}

std::unique_ptr<TargetMachine> machineFor(const Module& module) {
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  std::string problem;
  const Target* target = TargetRegistry::lookupTarget(module.getTargetTriple(), problem);
  if (!target) throw std::runtime_error(problem);
  return std::unique_ptr<TargetMachine>(
      target->createTargetMachine(module.getTargetTriple(), "", "", {}, Reloc::PIC_,
                                  CodeModel::Small, CodeGenOptLevel::Aggressive));
}

void optimize(Module& module, TargetMachine& machine) {
  const std::unique_ptr<LLVMOpaquePassBuilderOptions, void (*)(LLVMPassBuilderOptionsRef)> options(
      LLVMCreatePassBuilderOptions(), LLVMDisposePassBuilderOptions);
  LLVMPassBuilderOptionsSetSLPVectorization(options.get(), 1);
  check(unwrap(LLVMRunPasses(wrap(&module), "default<O3>",
                             reinterpret_cast<LLVMTargetMachineRef>(&machine), options.get())));
}

Element elementFor(const Type& type) {
  if (type.getScalarType()->isFloatTy()) return Element::Float;
  if (type.getScalarType()->isDoubleTy()) return Element::Double;
  const unsigned bits = type.getScalarSizeInBits();
  return bits <= 8    ? Element::Int8
         : bits == 16 ? Element::Int16
         : bits == 32 ? Element::Int32
                      : Element::Int64;
}

/// Looks through tables of row pointers.
const Argument* inputBehind(const Value* address) {
  SmallVector<const Value*> objects;
  getUnderlyingObjects(address, objects, nullptr, 0);
  for (const Value* object : objects) {
    if (const auto* table = dyn_cast<LoadInst>(object))
      object = getUnderlyingObject(table->getPointerOperand(), 0);
    if (const auto* input = dyn_cast<Argument>(object)) return input;
  }
  return nullptr;
}

protocol::Bytes compileUnchanged(const protocol::Bytes& bitcode) {
  LLVMContext context;
  const std::unique_ptr<Module> module = checked(parseBitcodeFile(bufferOf(bitcode), context));
  StripDebugInfo(*module);
  addEntry(regionIn(*module));
  const std::unique_ptr<TargetMachine> machine = machineFor(*module);
  optimize(*module, *machine);
  SmallString<0> object;
  raw_svector_ostream stream(object);
  legacy::PassManager passes;
  if (machine->addPassesToEmitFile(passes, stream, nullptr, CodeGenFileType::ObjectFile))
    throw std::runtime_error("LLVM cannot write objects here");
  passes.run(*module);
  return {object.begin(), object.end()};
}

} // namespace

void serveOriginals() {
  worker::serve(protocol::workerSocket, [](const protocol::ShapeRequest& request) {
    return [bitcode = request.bitcode](const protocol::Job& /*job*/, protocol::Reply& reply) {
      reply.variant = protocol::CompiledVariant{.object = compileUnchanged(bitcode)};
    };
  });
}

std::vector<Element> elementsOf(const protocol::Bytes& bitcode) {
  LLVMContext context;
  const std::unique_ptr<Module> module = checked(parseBitcodeFile(bufferOf(bitcode), context));
  Function& region = regionIn(*module);
  std::vector<Element> elements;
  for (const Argument& input : region.args()) elements.push_back(elementFor(*input.getType()));
  for (Instruction& instruction : instructions(region)) {
    const Value* address = getLoadStorePointerOperand(&instruction);
    if (!address || getLoadStoreType(&instruction)->isPointerTy()) continue;
    if (const Argument* input = inputBehind(address))
      elements[input->getArgNo()] =
          std::max(elements[input->getArgNo()], elementFor(*getLoadStoreType(&instruction)));
  }
  return elements;
}

protocol::Bytes withEntryNamed(const protocol::Bytes& object, const std::string& name) {
  objcopy::ConfigManager config;
  config.Common.SymbolsToRename[protocol::variantSymbolName] = name;
  // Linked for timing, it started a page, and the alignment of its loops decides its speed.
  config.Common.SetSectionAlignment[".text"] = 4096;
  objcopy::NameMatcher entry;
  check(entry.addMatcher(objcopy::NameOrPattern::create(
      protocol::variantSymbolName, objcopy::MatchStyle::Literal, [](Error e) { return e; })));
  config.ELF.SymbolsToSetVisibility.emplace_back(std::move(entry), ELF::STV_HIDDEN);
  SmallString<0> renamed;
  raw_svector_ostream stream(renamed);
  check(objcopy::executeObjcopyOnBinary(config, *checked(object::createBinary(bufferOf(object))),
                                        stream));
  return {renamed.begin(), renamed.end()};
}

} // namespace loopswap::tuner
