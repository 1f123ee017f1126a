#include "passes/embed/embed_regions.h"

#include "passes/embed/add_loop_table.h"
#include "passes/embed/add_region_note.h"
#include "passes/embed/add_slot.h"
#include "passes/embed/expand_dispatch.h"
#include "passes/embed/fences.h"
#include "passes/embed/imported_functions.h"
#include "passes/embed/insert_dispatch.h"
#include "passes/embed/locate_regions.h"
#include "passes/embed/loop_values.h"
#include "passes/embed/make_region.h"
#include "passes/embed/mark_constant_tables.h"
#include "passes/embed/pack_bitcode.h"
#include "passes/embed/pin_arithmetic.h"
#include "passes/embed/prepare_kernels.h"
#include "passes/embed/review_regions.h"
#include "passes/embed/runs.h"
#include "passes/embed/save_ir.h"
#include "passes/embed/simplify_static_arrays.h"

#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Verifier.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

/// Bitcode that was compiled once may come through again.
constexpr const char* doneMetadataName = "loopswap.embedded";

bool runtimeExistsFor(const Triple& target) {
  return target.isOSLinux() && target.isArch64Bit() && !target.isX32() && target.isLittleEndian() &&
         (target.isX86() || target.isAArch64());
}

bool isToBeEmbedded(const Module& module) {
  return runtimeExistsFor(module.getTargetTriple()) && !module.getNamedMetadata(doneMetadataName);
}

void eraseContents(Module& module) {
  module.dropAllReferences();
  for (GlobalValue* value : to_vector(make_pointer_range(module.global_values())))
    value->eraseFromParent();
  module.setModuleInlineAsm("");
}

EmbeddedRegion recordOf(const RegionCopy& region) {
  const Kernel& kernel = *region.kernel;
  return {.loop = {.kernel = region.kernelName,
                   .file = fileOf(*kernel.function),
                   .line = region.line,
                   .lastLine = lastLineOf(*region.nest)},
          .loopDepth = region.loopDepth,
          .instructionCount = region.instructionCount,
          .frameWords = static_cast<unsigned>(region.inputs.size() + region.outputCount),
          .isRun = region.isRun,
          .runLines = region.isRun ? linesOfRun(*region.nest) : protocol::RunLines(),
          .inNamedKernel = kernel.named,
          .requested = !region.isRun && isRequested(kernel, *region.nest),
          .fuses = targetFuses(*kernel.function)};
}

/// The runtime then knows better how soon a long call could end.
void flagScalarOriginals(Module& module, RegionTable& regions) {
  const auto hasVectors = [](const BasicBlock* block) {
    return any_of(*block, [](const Instruction& each) {
      return each.getType()->isVectorTy() || isa<MemIntrinsic>(each) || callsHelper(each);
    });
  };
  MapVector<Value*, bool> vectorized;
  for (Function& host : module)
    for (const auto& [region, presence] : locateRegions(host, regions))
      for (const auto& [armed, blocks] : presence.copies)
        vectorized[armed->getArgOperand(0)] |= any_of(blocks, hasVectors);
  for (const auto& [slot, anyVectors] : vectorized)
    if (!anyVectors) addFlag(*cast<GlobalVariable>(slot), protocol::OriginalIsScalar);
}

/// Only now is it known which inner regions have kept their dispatch.
void flagOuterRegions(Module& module, RegionTable& regions) {
  for (Function& host : module) {
    const auto found = locateRegions(host, regions);
    SmallPtrSet<const EmbeddedRegion*, 4> outers;
    for (const auto& [region, presence] : found)
      if (!presence.copies.empty()) outers.insert_range(regions.around(*region));
    for (const auto& [region, presence] : found) {
      if (!outers.contains(region) || presence.copies.empty()) continue;
      auto& slot = *cast<GlobalVariable>(presence.copies.front().first->getArgOperand(0));
      addFlag(slot, protocol::HasInnerRegions);
      if (region->instructionCount >= leastLargeRegion) addFlag(slot, protocol::IsLarge);
    }
  }
}

/// Flang leaves them out where nothing can throw. The runtime needs them to see that no signal
/// handler called it, and so does `backtrace` to get past a region's callers.
void addUnwindTables(Module& module) {
  // The functions that are added later follow the module.
  if (module.getUwtable() == UWTableKind::None) module.setUwtable(UWTableKind::Async);
  for (Function& function : module)
    if (!function.isDeclaration()) function.setUWTableKind(UWTableKind::Async);
}

/// The wrapper answers a crash by compiling without the plugin.
void requireValid(const Function& function) {
  if (verifyFunction(function, &errs()))
    reportFatalInternalError("loopswap broke " + function.getName());
}

} // namespace

// An inner nest is copied from the same code as the nest around it, so each step is done for all
// nests before the next begins.
void Embedding::embedNests(const Kernel& kernel, const std::vector<FoundNest>& nests,
                           FunctionAnalysisManager& analyses, Language language) {
  const unsigned first = regions_.records.size();
  std::vector<RegionCopy> regions;
  for (const FoundNest& nest : nests) {
    if (!nest.outer && !nest.inlined)
      pinSharedArithmetic(nest.loop->getBlocks(), analyses, targetFuses(*kernel.function));
    regions.push_back(makeRegion(kernel, nest.code(), analyses, language));
    if (nest.inlined) {
      nest.inlined->moveToOriginal(regions.back());
      for (Function* helper : nest.inlined->helpers())
        helperCallers_[helper].push_back(first + regions.size() - 1);
    }
    if (listing_) listing_->add(regions.back());
  }
  for (const unsigned index : reverse(seq<unsigned>(nests.size())))
    fenceOperands(nests[index].loop->getBlocks(), first + index);
  for (const auto [nest, region] : zip(nests, regions)) {
    regions_.records.push_back(recordOf(region));
    if (nest.outer) regions_.records.back().outer = first + *nest.outer;
  }
  for (const auto [nest, region] : zip(nests, regions))
    for (auto outer = nest.outer; outer; outer = nests[*outer].outer)
      regions[*outer].innerPlaces += region.kernelName + ":" + std::to_string(region.line) + "\n";
  std::vector<GlobalVariable*> slots;
  for (const auto [index, nest, region] : enumerate(nests, regions)) {
    slots.push_back(
        addSlot(*kernel.function->getParent(), region, nest.outer ? slots[*nest.outer] : nullptr));
    if (nest.outer && regions[*nest.outer].isRun) addFlag(*slots.back(), protocol::IsPartOfRun);
    insertDispatch(region, first + index, *slots.back());
  }
}

bool Embedding::embedKernels(Module& module, FunctionAnalysisManager& analyses, bool optimizing,
                             const ImportedFunctions& imports) {
  KernelSelection selection = selectKernels(module);
  recordSelection(module, selection);
  if (selection.language == Language::Fortran) addUnwindTables(module);
  prepareKernels(selection, analyses, optimizing);
  if (!selection.kernels.empty()) markConstantTables(module);

  if (const auto directory = linesOfVariable(listingVariable); !directory.empty())
    listing_.emplace(directory.front(), module, selection);
  std::vector<std::vector<FoundNest>> found;
  found.reserve(selection.kernels.size());
  for (const Kernel& kernel : selection.kernels) {
    kernels_.push_back(spanOf(kernel));
    found.push_back(findNests(kernel, analyses, optimizing, skipped_));
  }
  const auto holdsImports = [&](const FoundNest& nest) {
    return imports.areInlinedIn(nest.code());
  };
  if (!imports.empty() && none_of(found, [&](auto& nests) { return any_of(nests, holdsImports); }))
    return false;
  for (const auto [kernel, nests] : zip(selection.kernels, found)) {
    embedNests(kernel, std::exchange(nests, {}), analyses, selection.language);
    analyses.invalidate(*kernel.function, PreservedAnalyses::none());
    requireValid(*kernel.function);
  }
  for (auto& [helper, callers] : helperCallers_.takeVector()) {
    fenceOperands(blocksOf(*helper), regions_.records.size() + regions_.helperCallers.size());
    regions_.helperCallers.push_back(std::move(callers));
  }
  if (optimizing)
    for (const Kernel& kernel : selection.kernels) simplifyInlinedCode(kernel, analyses);
  return true;
}

void Embedding::saveIr(Module& module) {
  if (isToBeEmbedded(module)) savedIr_ = serializeIr(module);
}

void Embedding::begin(Module& module, FunctionAnalysisManager& analyses, bool optimizing,
                      bool linkerOptimizes) {
  if (isToBeEmbedded(module)) {
    module.getOrInsertNamedMetadata(doneMetadataName);
    const bool discardsNames = module.getContext().shouldDiscardValueNames();
    module.getContext().setDiscardValueNames(false);
    if (ImportedFunctions imports(module); embedKernels(module, analyses, optimizing, imports)) {
      imports.release(analyses, linkerOptimizes);
    } else {
      // The link step keeps the first object if this one is empty, so no more time is spent on it.
      analyses.clear();
      eraseContents(module);
    }
    module.getContext().setDiscardValueNames(discardsNames);
  }
  if (!linesOfVariable(stripDebugVariable).empty()) StripDebugInfo(module);
}

bool Embedding::review(Function& host, FunctionAnalysisManager& analyses) {
  return !regions_.records.empty() && reviewRegions(host, analyses, regions_);
}

void Embedding::pin(Module& module, FunctionAnalysisManager& analyses, bool linkerOptimizes) {
  if (regions_.records.empty()) return;
  markConstantTables(module);
  for (Function* host : simplifyStaticArrays(module, regions_))
    analyses.invalidate(*host, PreservedAnalyses::none());
  // What is found in a helper bears on the regions that call it.
  for (const bool helpers : {true, false})
    for (Function& host : module)
      if (isHelper(host) == helpers) {
        reviewRegions(host, analyses, regions_);
        pinOriginals(host, analyses, regions_, linkerOptimizes);
      }
}

void Embedding::finish(Module& module, FunctionAnalysisManager& analyses) {
  if (!regions_.records.empty()) {
    for (Function& host : module) withdrawStreams(host, analyses, regions_);
    flagScalarOriginals(module, regions_);
    flagOuterRegions(module, regions_);
    packBitcode(module);
    for (Function& host : module)
      if (expandDispatch(host, regions_)) requireValid(host);
    for (Function& declaration : make_early_inc_range(module))
      if (isMarkerDeclaration(declaration)) declaration.eraseFromParent();
  }
  // Even a withdrawn region gets its note, so that a program which pins it works with any flags.
  for (const EmbeddedRegion& region : regions_.records) addRegionNote(module, region);
  addLoopTable(module, kernels_, skipped_, regions_);
  if (listing_) listing_->write(regions_, std::move(skipped_));
  if (!savedIr_.empty()) addSavedIr(module, savedIr_);
  // With -ffat-lto-objects the module is optimized once more.
  *this = {};
}

} // namespace loopswap::embed
