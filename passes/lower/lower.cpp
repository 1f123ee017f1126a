#include "passes/lower/lower.h"

#include "passes/lower/emit_variant.h"
#include "passes/lower/fence_masked_accesses.h"
#include "passes/lower/line_table.h"
#include "passes/tree/error.h"

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>

namespace loopswap {
namespace {

// Only clean-up: no pass here unrolls, vectorizes or reorders a loop, or changes a rounding.
constexpr const char* cleanUpPasses =
    "function(sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(licm),gvn,dse,instcombine<no-verify-fixpoint>,loop-mssa(licm),adce,simplifycfg),"
    "always-inline";

/// The instruction schedulers compare every pair of memory accesses in a block, which is half the
/// work for a long body. An out-of-order core gains nothing from the second one.
constexpr std::array<std::pair<const char*, const char*>, 2> backendOptions{{
    {"disable-post-ra", "true"},
    {"dag-maps-huge-region", "64"},
}};

/// Returns true if it fails, as LLVM's own functions do.
bool initializeBackend() {
  for (const auto& [name, value] : backendOptions)
    if (llvm::cl::Option* option = llvm::cl::getRegisteredOptions().lookup(name))
      option->addOccurrence(0, name, value);
  return llvm::InitializeNativeTarget() || llvm::InitializeNativeTargetAsmPrinter();
}

std::unique_ptr<llvm::TargetMachine> machineFor(const Target& target) {
  static const bool failed = initializeBackend();
  const llvm::Triple triple(llvm::sys::getProcessTriple());
  std::string problem;
  const llvm::Target* backend = llvm::TargetRegistry::lookupTarget(triple, problem);
  if (failed || backend == nullptr)
    throw Error(Error::Kind::Unsupported, "LLVM cannot generate code here: " + problem);
  return std::unique_ptr<llvm::TargetMachine>(
      backend->createTargetMachine(triple, target.cpu, target.features, {}, llvm::Reloc::PIC_,
                                   llvm::CodeModel::Small, llvm::CodeGenOptLevel::Default));
}

void optimize(llvm::Module& module, llvm::TargetMachine& machine) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(passes, cleanUpPasses));
  passes.run(module, modules);
}

std::string renderModule(llvm::Module& module, llvm::TargetMachine& machine, CodeForm form) {
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  llvm::legacy::PassManager passes;
  if (form == CodeForm::LlvmIr)
    module.print(stream, nullptr);
  else if (machine.addPassesToEmitFile(passes, stream, nullptr,
                                       form == CodeForm::Object
                                           ? llvm::CodeGenFileType::ObjectFile
                                           : llvm::CodeGenFileType::AssemblyFile))
    throw Error(Error::Kind::Unsupported, "LLVM cannot write objects here");
  passes.run(module);
  return bytes.str().str();
}

} // namespace

struct VariantModule::Impl {
  std::unique_ptr<llvm::TargetMachine> machine;
  llvm::LLVMContext context;
  llvm::Module module{"variant", context};
  CodeForm form = CodeForm::Object;
  bool cheapMasks = false;
  std::uint64_t scratchBytes = 0;
  std::uint64_t threadScratchBytes = 0;
};

VariantModule::VariantModule(const Tree& tree, const Target& target, const CodeOptions& options)
    : impl_(std::make_unique<Impl>()) {
  impl_->machine = machineFor(target);
  impl_->form = options.form;
  impl_->cheapMasks = target.cheapMasks;
  llvm::LLVMContext& context = impl_->context;
  context.setDiscardValueNames(options.form == CodeForm::Object);
  llvm::Module& module = impl_->module;
  module.setTargetTriple(impl_->machine->getTargetTriple());
  module.setDataLayout(impl_->machine->createDataLayout());

  requestLineTable(module, options.kernel, options.sourceFile);
  const VariantLayout layout(tree, target, module);
  impl_->scratchBytes = layout.scratchBytes;
  impl_->threadScratchBytes = layout.threadScratchBytes;
  emitVariant(layout);
  // A crash handler or a profiler may walk the stack from any instruction.
  for (llvm::Function& function : module)
    if (!function.isDeclaration()) function.setUWTableKind(llvm::UWTableKind::Async);
  verify();
}

VariantModule::~VariantModule() = default;

void VariantModule::cleanUp() { optimize(impl_->module, *impl_->machine); }

void VariantModule::fenceMaskedAccesses() {
  if (impl_->cheapMasks) fenceMaskedStores(impl_->module);
  fencePartlyConstantMasks(impl_->module, impl_->cheapMasks ? 512 : 256);
}

LoweredCode VariantModule::generateCode() && {
  return {renderModule(impl_->module, *impl_->machine, impl_->form), impl_->scratchBytes,
          impl_->threadScratchBytes};
}

std::string VariantModule::print() const {
  return renderModule(impl_->module, *impl_->machine, CodeForm::LlvmIr);
}

void VariantModule::verify() const {
  std::string problems;
  if (llvm::raw_string_ostream stream(problems); llvm::verifyModule(impl_->module, &stream))
    throw Error(Error::Kind::Bug, "lowering made invalid IR: " + problems);
}

} // namespace loopswap
