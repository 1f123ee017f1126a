#include "passes/embed/save_ir.h"

#include "passes/embed/saved_ir.h"
#include "passes/embed/select_kernels.h"

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/Constants.h>
#include <llvm/Support/Compression.h>
#include <llvm/Support/EndianStream.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

NamedMDNode* addStrings(Module& module, StringRef name, const std::vector<std::string>& strings) {
  SmallVector<Metadata*> nodes;
  for (const std::string& text : strings) nodes.push_back(MDString::get(module.getContext(), text));
  NamedMDNode* list = module.getOrInsertNamedMetadata(name);
  list->addOperand(MDNode::get(module.getContext(), nodes));
  return list;
}

/// A listing is left out, since it describes the compilation that the user asked for.
std::vector<std::string> pluginVariables() {
  std::vector<std::string> settings;
  for (const char* name : {kernelsVariable, fastKernelsVariable, autoVariable, stripDebugVariable})
    settings.push_back(name + ("=" + join(linesOfVariable(name), "\n")));
  return settings;
}

/// With all that the link step needs to know. The module is left as it was.
std::string annotatedBitcodeOf(Module& module, const std::vector<std::string>& options) {
  const std::vector<Kernel> kernels = selectKernels(module).kernels;
  for (const Kernel& kernel : kernels) {
    kernel.function->addFnAttr(wasKernelAttribute);
    if (kernel.named) kernel.function->addFnAttr(wasNamedAttribute);
  }
  const std::array lists = {addStrings(module, savedOptionsName, options),
                            addStrings(module, savedVariablesName, pluginVariables())};
  std::string bitcode;
  raw_string_ostream out(bitcode);
  WriteBitcodeToFile(module, out);
  for (NamedMDNode* list : lists) list->eraseFromParent();
  for (const Kernel& kernel : kernels)
    for (const char* attribute : {wasKernelAttribute, wasNamedAttribute})
      kernel.function->removeFnAttr(attribute);
  return bitcode;
}

} // namespace

std::string serializeIr(Module& module) {
  const std::vector<std::string> options = linesOfVariable(saveVariable);
  if (options.empty() || !compression::zstd::isAvailable()) return {};
  const std::string bitcode = annotatedBitcodeOf(module, options);
  SmallVector<std::uint8_t> frame;
  compression::zstd::compress(arrayRefFromStringRef(bitcode), frame,
                              compression::zstd::BestSpeedCompression);
  std::string contents;
  raw_string_ostream out(contents);
  support::endian::write<std::uint64_t>(out, bitcode.size(), endianness::little);
  out << toStringRef(frame);
  return contents;
}

void addSavedIr(Module& module, StringRef contents) {
  Constant* bytes = ConstantDataArray::getString(module.getContext(), contents, /*AddNull=*/false);
  auto* saved = new GlobalVariable(module, bytes->getType(), /*isConstant=*/true,
                                   GlobalValue::PrivateLinkage, bytes, "loopswap.ir");
  saved->setSection(savedIrSection);
  saved->setAlignment(Align(1));
  saved->setMetadata(LLVMContext::MD_exclude, MDNode::get(module.getContext(), {}));
  appendToCompilerUsed(module, {saved});
  recordDigest(module, RecordKind::SavedIr, digestOfSavedIr(contents));
}

} // namespace loopswap::embed
