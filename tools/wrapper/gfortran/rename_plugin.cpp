// A plugin for flang that refers to the procedures and data of gfortran's modules by gfortran's
// names. BIND(C) could give the names too, but it would change how strings are passed.
#include "tools/wrapper/gfortran/rename_plugin.h"

#include "passes/embed/plugin_interface.h"

#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>

namespace loopswap::gfortran {
namespace {

/// flang writes `_QM`, the module, a tag in capitals and the name. Further capitals mark the
/// compiler's own tables.
void renameIfIn(const std::string& module, llvm::GlobalValue& value) {
  llvm::StringRef name = value.getName();
  if (name.consume_front("_QM") && name.consume_front(module) &&
      (name.consume_front("P") || name.consume_front("EC") || name.consume_front("E")) &&
      name.lower() == name)
    value.setName("__" + module + "_MOD_" + name.str());
}

struct RenameSymbols : llvm::PassInfoMixin<RenameSymbols> {
  static llvm::PreservedAnalyses run(llvm::Module& unit, llvm::ModuleAnalysisManager& /*unused*/) {
    for (const std::string& module : embed::linesOfVariable(modulesVariable))
      for (llvm::GlobalValue& value : unit.global_values())
        if (value.isDeclaration()) renameIfIn(module, value);
    return llvm::PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }
};

void registerPass(llvm::PassBuilder& builder) {
  builder.registerPipelineStartEPCallback(
      [](llvm::ModulePassManager& passes, llvm::OptimizationLevel /*unused*/) {
        passes.addPass(RenameSymbols());
      });
}

} // namespace
} // namespace loopswap::gfortran

extern "C" llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "loopswap-gfortran", "1", loopswap::gfortran::registerPass};
}
