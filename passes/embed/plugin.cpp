// The entry point that clang and flang call for -fpass-plugin.
#include "passes/embed/embed_regions.h"
#include "passes/embed/markers.h"
#include "passes/embed/source_names.h"

#include <llvm/Analysis/GlobalsModRef.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

struct ModuleStep : PassInfoMixin<ModuleStep> {
  std::function<void(Module&, FunctionAnalysisManager&)> step;

  PreservedAnalyses run(Module& module, ModuleAnalysisManager& analyses) const {
    step(module, analyses.getResult<FunctionAnalysisManagerModuleProxy>(module).getManager());
    return PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }
};

struct ReviewPass : PassInfoMixin<ReviewPass> {
  std::shared_ptr<Embedding> embedding;

  PreservedAnalyses run(Function& host, FunctionAnalysisManager& analyses) const {
    return embedding->review(host, analyses) ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }
};

struct InferEffectsPass : PassInfoMixin<InferEffectsPass> {
  static PreservedAnalyses run(Function& host, FunctionAnalysisManager& analyses) {
    return inferEffectsWithoutMarkers(host, analyses) ? PreservedAnalyses::none()
                                                      : PreservedAnalyses::all();
  }
};

struct KeepNamesPass : PassInfoMixin<KeepNamesPass> {
  static PreservedAnalyses run(Module& module, ModuleAnalysisManager& /*analyses*/) {
    for (Function& function : module) keepSourceNames(function);
    return PreservedAnalyses::all();
  }
  static bool isRequired() { return true; }
};

bool isAtLinkTime(ThinOrFullLTOPhase phase) {
  return phase == ThinOrFullLTOPhase::ThinLTOPostLink ||
         phase == ThinOrFullLTOPhase::FullLTOPostLink;
}

void registerPass(PassBuilder& pipelines) {
  const auto embedding = std::make_shared<Embedding>();
  pipelines.registerPipelineStartEPCallback(
      [=](ModulePassManager& passes, OptimizationLevel level) {
        if (level != OptimizationLevel::O0)
          passes.addPass(ModuleStep{.step = [=](Module& module, FunctionAnalysisManager&) {
            embedding->saveIr(module);
          }});
        passes.addPass(KeepNamesPass());
      });
  pipelines.registerPipelineEarlySimplificationEPCallback(
      [=](ModulePassManager& passes, OptimizationLevel level, ThinOrFullLTOPhase phase) {
        if (isAtLinkTime(phase)) return;
        passes.addPass(ModuleStep{.step = [=](Module& module, FunctionAnalysisManager& analyses) {
          embedding->begin(module, analyses, level != OptimizationLevel::O0,
                           phase != ThinOrFullLTOPhase::None);
        }});
      });
  // These points come often, so the usual passes are still ahead of what a review frees.
  pipelines.registerPeepholeEPCallback([=](FunctionPassManager& passes, OptimizationLevel) {
    passes.addPass(ReviewPass{.embedding = embedding});
  });
  // LLVM infers a function's effects just after this point, and then turns to its callers.
  pipelines.registerScalarOptimizerLateEPCallback(
      [](FunctionPassManager& passes, OptimizationLevel) { passes.addPass(InferEffectsPass()); });
  pipelines.registerOptimizerEarlyEPCallback(
      [=](ModulePassManager& passes, OptimizationLevel, ThinOrFullLTOPhase phase) {
        if (isAtLinkTime(phase)) return;
        passes.addPass(ModuleStep{.step = [=](Module& module, FunctionAnalysisManager& analyses) {
          embedding->pin(module, analyses, phase != ThinOrFullLTOPhase::None);
        }});
      });
  pipelines.registerOptimizerLastEPCallback(
      [=](ModulePassManager& passes, OptimizationLevel, ThinOrFullLTOPhase phase) {
        if (isAtLinkTime(phase)) return;
        passes.addPass(ModuleStep{.step = std::bind_front(&Embedding::finish, embedding)});
        // The program's pointers now reach the runtime.
        passes.addPass(InvalidateAnalysisPass<GlobalsAA>());
      });
}

} // namespace
} // namespace loopswap::embed

extern "C" [[gnu::visibility("default")]] llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "loopswap", LOOPSWAP_VERSION, loopswap::embed::registerPass};
}
