// The compiler plugin. It finds the loop nests of the selected kernels, embeds a copy of each in
// the object as bitcode, and puts a test of a slot before the original, which stays in place.
// `Embedding` holds its work on one module, and the other files of this folder are its steps.
//
// The plugin copies loop nests early, while they still look like the source, and calls the runtime
// only after LLVM has optimized the originals, so that those are as fast as in a plain build. In
// between, markers stand for the dispatch, and fences keep LLVM from folding constants unnoticed.
// plugin.cpp says where in LLVM's pipeline each step runs.
#pragma once

#include "passes/embed/imported_functions.h"
#include "passes/embed/listing.h"
#include "passes/embed/region_table.h"

namespace loopswap::embed {

class Embedding {
public:
  /// Before any pass. See saved_ir.h.
  void saveIr(llvm::Module& module);
  /// Embeds a copy of each selected loop nest, and puts markers around the original.
  /// `optimizing` is false at -O0.
  void begin(llvm::Module& module, llvm::FunctionAnalysisManager& analyses, bool optimizing,
             bool linkerOptimizes);
  /// For a function that is being simplified. Returns whether it changed.
  bool review(llvm::Function& host, llvm::FunctionAnalysisManager& analyses);
  /// After inlining, before vectorization. See `pinOriginals`.
  void pin(llvm::Module& module, llvm::FunctionAnalysisManager& analyses, bool linkerOptimizes);
  /// Expands the markers, and writes the notes, the loop table and the listing.
  void finish(llvm::Module& module, llvm::FunctionAnalysisManager& analyses);

private:
  /// Stops, and returns false, if the module has imported functions and no region needs any.
  bool embedKernels(llvm::Module& module, llvm::FunctionAnalysisManager& analyses, bool optimizing,
                    const ImportedFunctions& imports);
  void embedNests(const Kernel& kernel, const std::vector<FoundNest>& nests,
                  llvm::FunctionAnalysisManager& analyses, Language language);

  RegionTable regions_;
  /// The numbers of the regions that call each helper, until all regions are known.
  llvm::MapVector<llvm::Function*, llvm::SmallVector<unsigned, 2>> helperCallers_;
  std::vector<SkippedLoop> kernels_;
  std::vector<SkippedLoop> skipped_;
  std::optional<ListingWriter> listing_;
  std::string savedIr_;
};

} // namespace loopswap::embed
