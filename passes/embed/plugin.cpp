// The entry point that clang and flang call for -fpass-plugin.
#include "passes/embed/embed_regions.h"
#include "passes/embed/source_names.h"

#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

struct EmbedPass : PassInfoMixin<EmbedPass> {
  bool optimizing = true;

  PreservedAnalyses run(Module& module, ModuleAnalysisManager& analyses) const {
    embedRegions(module,
                 analyses.getResult<FunctionAnalysisManagerModuleProxy>(module).getManager(),
                 optimizing);
    return PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }
};

struct KeepNamesPass : PassInfoMixin<KeepNamesPass> {
  static PreservedAnalyses run(Module& module, ModuleAnalysisManager& /*analyses*/) {
    for (Function& function : module) keepFirstFieldNames(function);
    return PreservedAnalyses::all();
  }
  static bool isRequired() { return true; }
};

/// Early, because later the nests are already unrolled and vectorized.
void registerPass(PassBuilder& pipelines) {
  pipelines.registerPipelineStartEPCallback(
      [](ModulePassManager& passes, OptimizationLevel) { passes.addPass(KeepNamesPass()); });
  pipelines.registerPipelineEarlySimplificationEPCallback(
      [](ModulePassManager& passes, OptimizationLevel level, ThinOrFullLTOPhase phase) {
        if (phase != ThinOrFullLTOPhase::ThinLTOPostLink &&
            phase != ThinOrFullLTOPhase::FullLTOPostLink)
          passes.addPass(EmbedPass{.optimizing = level != OptimizationLevel::O0});
      });
}

} // namespace
} // namespace loopswap::embed

extern "C" [[gnu::visibility("default")]] llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "loopswap", LOOPSWAP_VERSION, loopswap::embed::registerPass};
}
