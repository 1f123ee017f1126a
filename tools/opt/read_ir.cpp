#include "tools/opt/read_ir.h"

#include "passes/tree/error.h"
#include "protocol/embedded_region.h"

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <fmt/format.h>

namespace loopswap::opt {
namespace {

[[noreturn]] void reject(const std::string& reason) { throw Error(Error::Kind::BadInput, reason); }

/// Moves the body of a plain function into a new one with a region's signature.
llvm::Function& withRegionSignature(llvm::Function& plain) {
  llvm::LLVMContext& context = plain.getContext();
  std::vector<llvm::Type*> types = plain.getFunctionType()->params().vec();
  types.push_back(llvm::PointerType::getUnqual(context));
  llvm::Function& region = *llvm::Function::Create(
      llvm::FunctionType::get(llvm::Type::getInt32Ty(context), types, false),
      llvm::Function::ExternalLinkage, "", plain.getParent());
  region.setAttributes(plain.getAttributes()
                           .removeAttributesAtIndex(context, llvm::AttributeList::ReturnIndex)
                           .removeFnAttribute(context, llvm::Attribute::Memory));
  region.setSubprogram(plain.getSubprogram());
  region.splice(region.end(), &plain);
  for (llvm::Argument& argument : plain.args()) {
    argument.replaceAllUsesWith(region.getArg(argument.getArgNo()));
    region.getArg(argument.getArgNo())->takeName(&argument);
    region.removeParamAttr(argument.getArgNo(), llvm::Attribute::Returned);
  }
  llvm::Argument* outputs = region.getArg(plain.arg_size());
  outputs->setName("out");
  plain.deleteBody();
  plain.setComdat(nullptr);
  for (llvm::BasicBlock& block : region) {
    auto* leave = llvm::dyn_cast<llvm::ReturnInst>(block.getTerminator());
    if (leave == nullptr) continue;
    llvm::IRBuilder<> builder(leave);
    if (llvm::Value* result = leave->getReturnValue()) builder.CreateStore(result, outputs);
    builder.CreateRet(builder.getInt32(1));
    leave->eraseFromParent();
  }
  return region;
}

IrArgument describe(const llvm::Argument& argument, const std::string& function) {
  const std::string name = argument.getName().str();
  const llvm::Type& type = *argument.getType();
  if (type.isPointerTy()) return {name, Type::I64, true};
  if (type.isFloatTy()) return {name, Type::F32};
  if (type.isDoubleTy()) return {name, Type::F64};
  for (const Type integer : {Type::I1, Type::I8, Type::I16, Type::I32, Type::I64})
    if (type.isIntegerTy(bitsOf(integer))) return {name, integer};
  reject(fmt::format("argument {} of {} has a type that no frame word can hold",
                     argument.getArgNo(), function));
}

IrRegion extract(const llvm::Function& original, bool asRegion) {
  IrRegion result{.name = original.getName().str()};
  llvm::ValueToValueMapTy copies;
  const std::unique_ptr<llvm::Module> module =
      llvm::CloneModule(*original.getParent(), copies,
                        [&](const llvm::GlobalValue* global) { return global == &original; });
  llvm::Function& copy = *module->getFunction(result.name);
  llvm::Function& region =
      asRegion || result.name == protocol::regionFunctionName ? copy : withRegionSignature(copy);
  region.setName(protocol::regionFunctionName);
  if (region.arg_empty() || !region.getArg(region.arg_size() - 1)->getType()->isPointerTy())
    reject(result.name + " is not a region: its last argument must point to the outputs");
  for (const llvm::Argument& argument : llvm::drop_end(region.args()))
    result.arguments.push_back(describe(argument, result.name));
  result.hasTables = module->getNamedMetadata(protocol::tablesMetadataName) != nullptr;
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  llvm::WriteBitcodeToFile(*module, stream);
  result.bitcode.assign(bytes.begin(), bytes.end());
  return result;
}

} // namespace

bool isIr(std::string_view fileName, std::string_view contents) {
  return fileName.ends_with(".ll") || fileName.ends_with(".bc") ||
         contents.starts_with("BC\xC0\xDE") || contents.starts_with("; ModuleID");
}

std::vector<IrRegion> readIr(const std::string& contents, const std::string& function,
                             bool asRegions) {
  llvm::LLVMContext context;
  llvm::SMDiagnostic problem;
  const std::unique_ptr<llvm::Module> module =
      llvm::parseIR(llvm::MemoryBufferRef(contents, ""), problem, context);
  if (!module && problem.getLineNo() > 0)
    reject(fmt::format("{}:{}: {}", problem.getLineNo(), problem.getColumnNo() + 1,
                       problem.getMessage().str()));
  if (!module) reject("the bitcode cannot be read: " + problem.getMessage().str());
  std::string faults;
  if (llvm::raw_string_ostream stream(faults); llvm::verifyModule(*module, &stream))
    reject("the IR is malformed: " + llvm::StringRef(faults).rtrim().str());

  std::vector<IrRegion> regions;
  std::vector<std::string> names;
  for (const llvm::Function& each : *module) {
    if (each.isDeclaration() || !each.hasName()) continue;
    names.push_back(each.getName().str());
    if (function.empty() || names.back() == function) regions.push_back(extract(each, asRegions));
  }
  if (names.empty()) reject("the IR defines no function");
  if (regions.empty())
    reject(
        fmt::format("there is no function '{}'; there are {}", function, fmt::join(names, ", ")));
  return regions;
}

} // namespace loopswap::opt
