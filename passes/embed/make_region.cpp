#include "passes/embed/make_region.h"

#include "passes/embed/classify_inputs.h"
#include "passes/embed/copy_nest.h"
#include "passes/embed/embed_tables.h"
#include "passes/embed/frame_evaluator.h"
#include "passes/embed/hoist_loads.h"
#include "passes/embed/host_memory.h"
#include "passes/embed/loop_values.h"
#include "passes/embed/measure_pointer_walks.h"
#include "passes/embed/pin_arithmetic.h"
#include "passes/embed/write_work_estimate.h"

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/ValueSymbolTable.h>
#include <llvm/IR/Verifier.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

/// The calling thread works out its variables' addresses, and passes them like any others.
void hoistThreadLocalAddresses(Loop& nest) {
  SmallDenseMap<const Value*, Instruction*> addresses;
  for (Instruction& instruction : instructionsOf(nest)) {
    const auto* call = dyn_cast<IntrinsicInst>(&instruction);
    if (call == nullptr || call->getIntrinsicID() != Intrinsic::threadlocal_address) continue;
    const auto [first, isNew] = addresses.try_emplace(call->getArgOperand(0), &instruction);
    if (isNew) {
      instruction.moveBefore(nest.getLoopPreheader()->getTerminator()->getIterator());
    } else {
      instruction.replaceAllUsesWith(first->second);
      instruction.eraseFromParent();
    }
  }
}

void deriveInputs(RegionCopy& region, HostMemory& memory, CopyAnalyses& analyses) {
  Type* word = Type::getInt32Ty(region.copy->getContext());
  FrameEvaluator evaluator(region, analyses, word, "loopswap.complete_frame");
  const std::size_t passed = region.inputs.size();
  Value* complete = hoistLoads(region, memory, analyses, evaluator);
  measurePointerWalks(region, analyses, evaluator);
  if (region.inputs.size() == passed)
    evaluator.discard();
  else
    region.completeFrame = evaluator.finish(evaluator.builder().CreateZExt(complete, word));
  removeDeadCode(*region.copy);
}

void giveParameters(RegionCopy& region) {
  Function& draft = *region.copy;
  SmallVector<Type*> types;
  for (const Input& input : region.inputs) types.push_back(input.type);
  types.push_back(draft.getArg(0)->getType());
  region.copy =
      Function::Create(FunctionType::get(draft.getReturnType(), types, false),
                       GlobalValue::ExternalLinkage, protocol::regionFunctionName, *region.module);
  region.copy->copyAttributesFrom(&draft);
  region.copy->setSubprogram(draft.getSubprogram());
  region.copy->splice(region.copy->end(), &draft);
  for (const auto& [input, parameter] : zip(region.inputs, region.copy->args())) {
    // The input has the first claim to its name.
    if (Value* sameName = region.copy->getValueSymbolTable()->lookup(input.name))
      sameName->setName(input.name + ".0");
    parameter.setName(input.name);
    if (input.distinct) parameter.addAttr(Attribute::NoAlias);
    input.placeholder->replaceAllUsesWith(&parameter);
    std::exchange(input.placeholder, nullptr)->eraseFromParent();
  }
  Argument& outputs = *region.copy->getArg(region.inputs.size());
  outputs.setName("outputs");
  outputs.addAttr(Attribute::NoAlias);
  draft.getArg(0)->replaceAllUsesWith(&outputs);
  draft.eraseFromParent();
}

void writeBitcode(RegionCopy& region) {
  Module& module = *region.module;
  IRBuilder<> values(module.getContext());
  for (const WatchedInput& cell : region.watched)
    module.getOrInsertNamedMetadata(protocol::watchedCellsMetadataName)
        ->addOperand(MDNode::get(module.getContext(),
                                 {ConstantAsMetadata::get(values.getInt32(cell.addressInput)),
                                  ConstantAsMetadata::get(values.getInt32(cell.bytes)),
                                  ConstantAsMetadata::get(values.getInt1(cell.provenUnwritten))}));
  for (Function& callee : make_early_inc_range(module))
    if (callee.isDeclaration() && callee.use_empty()) callee.eraseFromParent();
  if (verifyModule(module, &errs())) reportFatalInternalError("loopswap made an invalid region");
  // This leaves out the table of symbols, which is slow to make and serves only linkers.
  raw_string_ostream out(region.bitcode);
  BitcodeWriter writer(out);
  writer.writeModule(module);
  writer.writeStrtab();
}

SetVector<Function*> mathFunctionsOf(const Loop& nest) {
  SetVector<Function*> functions;
  for (Instruction& instruction : instructionsOf(nest))
    if (auto* call = dyn_cast<CallInst>(&instruction))
      if (auto* callee = dyn_cast_or_null<Function>(libraryFunctionOf(*call).getCallee()))
        functions.insert(callee);
  return functions;
}

} // namespace

RegionCopy makeRegion(const Kernel& kernel, Loop& nest, FunctionAnalysisManager& analyses,
                      Language language) {
  hoistThreadLocalAddresses(nest);
  HostMemory memory(nest, analyses, language);
  RegionCopy region = copyNest(kernel, nest, memory);
  pinCopiedArithmetic(*region.copy, targetFuses(*kernel.function));
  {
    CopyAnalyses copy(*region.copy, analyses.getResult<TargetLibraryAnalysis>(*kernel.function));
    deriveInputs(region, memory, copy);
    classifyInputs(region, copy.loops);
    region.estimateWork = writeWorkEstimate(region, copy);
    region.maySkipWork = maySkipWork(copy);
  }
  giveParameters(region);
  embedTables(region);
  writeBitcode(region);
  region.mathFunctions = mathFunctionsOf(nest).takeVector();
  return region;
}

} // namespace loopswap::embed
