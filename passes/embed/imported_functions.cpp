#include "passes/embed/imported_functions.h"

#include "passes/embed/loop_values.h"
#include "passes/embed/markers.h"
#include "passes/embed/saved_ir.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

/// Calls reach this copy, and the function's address stays that of the other file's definition.
void makePrivate(Function& helper) {
  Function* outside = Function::Create(helper.getFunctionType(), GlobalValue::ExternalLinkage, "",
                                       helper.getParent());
  outside->takeName(&helper);
  outside->setVisibility(helper.getVisibility());
  helper.setName(outside->getName() + ".imported");
  helper.replaceUsesWithIf(outside, [](const Use& use) {
    const auto* call = dyn_cast<CallBase>(use.getUser());
    return call == nullptr || !call->isCallee(&use);
  });
  helper.setLinkage(GlobalValue::InternalLinkage);
}

/// The plain build compiles it with no knowledge of its callers, and so folds no constant of
/// theirs.
void hideCallersFrom(Function& helper) {
  helper.removeFnAttr(Attribute::AlwaysInline);
  helper.addFnAttr(Attribute::NoInline);
  appendToCompilerUsed(*helper.getParent(), {&helper});
}

} // namespace

bool isImported(const Function& function) { return function.hasFnAttribute(importedAttribute); }

bool isImportedEntry(const Function& function) {
  return isImported(function) && function.hasAvailableExternallyLinkage();
}

ImportedFunctions::ImportedFunctions(Module& module) {
  for (Function& function : module)
    if (isImported(function) && !function.isDeclaration()) {
      functions_.push_back(&function);
      sources_.insert(function.getSubprogram());
    }
}

bool ImportedFunctions::areInlinedIn(const Loop& loop) const {
  return any_of(instructionsOf(loop), [&](const Instruction& instruction) {
    for (const DILocation* place = instruction.getDebugLoc().get(); place != nullptr;
         place = place->getInlinedAt())
      if (sources_.contains(place->getScope()->getSubprogram())) return true;
    return false;
  });
}

void ImportedFunctions::release(FunctionAnalysisManager& analyses, bool linkerOptimizes) {
  // The others are local, and go away with their last caller.
  for (Function* function : functions_) {
    if (!isImportedEntry(*function)) continue;
    if (isHelper(*function)) {
      makePrivate(*function);
      if (!linkerOptimizes) hideCallersFrom(*function);
    } else {
      analyses.clear(*function, function->getName());
      function->deleteBody();
    }
  }
}

} // namespace loopswap::embed
