// Functions that the link step has copied into the module from other files of the program.
//
// They are there only for the regions that need them. Once those are embedded, all other calls go
// to the definitions in the other files again, as in the plain build.
#pragma once

#include <llvm/Analysis/LoopInfo.h>

namespace loopswap::embed {

bool isImported(const llvm::Function& function);
/// One that other files can call. The rest are the local functions that came with such a one.
bool isImportedEntry(const llvm::Function& function);

class ImportedFunctions {
public:
  explicit ImportedFunctions(llvm::Module& module);

  [[nodiscard]] bool empty() const { return functions_.empty(); }
  /// Whether code of any of them has been inlined into the loop.
  [[nodiscard]] bool areInlinedIn(const llvm::Loop& loop) const;
  /// Makes declarations of them, but for the helpers. A helper's rounding has been settled, so the
  /// originals go on calling this copy. `linkerOptimizes` means that the plain build could inline
  /// it.
  void release(llvm::FunctionAnalysisManager& analyses, bool linkerOptimizes);

private:
  std::vector<llvm::Function*> functions_;
  llvm::SmallPtrSet<const llvm::DISubprogram*, 16> sources_;
};

} // namespace loopswap::embed
