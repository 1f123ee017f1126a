// Which functions the user chose, and what they are called in the source.
#pragma once

#include "passes/embed/plugin_interface.h"

#include <map>
#include <memory>

namespace llvm {
class BasicBlock;
class DISubprogram;
class Function;
class Loop;
class LoopInfo;
class Module;
} // namespace llvm

namespace loopswap::embed {

/// A selected function, or one of its OpenMP bodies, lambdas or internal procedures.
struct Kernel {
  llvm::Function* function = nullptr;
  std::string name;
  bool fast = false;
  /// Chosen by name or by a marker, not just by --auto.
  bool named = false;
  /// Of the callees that `prepareKernels` inlined into it, before any clean-up.
  unsigned inlinedLoads = 0;
  /// By header, for the loops that can be regions once their helpers are inlined, their side
  /// calls cut off and their stack arrays fixed, and that need any of this: their instructions once
  /// that is done. Each run is among them.
  std::map<const llvm::BasicBlock*, unsigned> sizesWithHelpers;
  /// The names of the other kernels that were inlined into it to complete a run. Their nests keep
  /// those names, so that pins still find them.
  std::map<const llvm::DISubprogram*, std::string> inlinedKernels;
  /// Each lists the blocks of a run, as runs.h explains. They belong to `loopsWithRuns`.
  std::vector<llvm::Loop*> runs;
  std::shared_ptr<llvm::LoopInfo> loopsWithRuns;
};

struct KernelSelection {
  Language language = Language::C;
  std::vector<Kernel> kernels;
  /// Imported functions that are kernels in their own files. They get no regions here.
  std::vector<Kernel> importedKernels;
  std::vector<std::string> patterns;
  std::vector<std::string> selectedNames;
  std::vector<std::string> otherNames;
};

KernelSelection selectKernels(llvm::Module& module);

/// Writes the record section, from which the wrapper learns of patterns that match nothing.
void recordSelection(llvm::Module& module, const KernelSelection& selection);

} // namespace loopswap::embed
