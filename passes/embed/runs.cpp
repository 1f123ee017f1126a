#include "passes/embed/runs.h"

#include "passes/embed/loop_values.h"
#include "passes/embed/markers.h"
#include "passes/embed/region.h"
#include "passes/embed/run_pass.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LCSSA.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

constexpr const char* runHeaderMetadataName = "loopswap.run";

/// Returns a new block that has only a jump, and that all ways to the instruction go through.
BasicBlock* addBlockBefore(Instruction& instruction) {
  BasicBlock* added = instruction.getParent()->splitBasicBlock(&instruction);
  added->splitBasicBlock(&instruction);
  return added;
}

BasicBlock* addLastBlock(const RunBounds& run) {
  if (run.lastJumps.empty()) return addBlockBefore(*run.end);
  SmallVector<BasicBlock*> sources;
  for (Instruction* jump : run.lastJumps) sources.push_back(jump->getParent());
  BasicBlock* joined = SplitBlockPredecessors(run.end->getParent(), sources, "");
  return addBlockBefore(*joined->getTerminator());
}

/// As an output of the region, such a value would be unknown to the code that follows.
void hoistSharedArithmetic(const Loop& run) {
  bool changed = false;
  for (Instruction& instruction : instructionsOf(run))
    if (isIndexArithmetic(instruction) && any_of(instruction.users(), [&](const User* user) {
          return !run.contains(cast<Instruction>(user));
        }))
      run.makeLoopInvariant(&instruction, changed);
}

} // namespace

void delimitRuns(Kernel& kernel, ArrayRef<RunBounds> runs, FunctionAnalysisManager& analyses) {
  if (runs.empty()) return;
  Function& host = *kernel.function;
  // One run may end where the next begins, so all get their ends first.
  SmallVector<std::pair<BasicBlock*, BasicBlock*>> ends;
  for (const RunBounds& run : runs) ends.emplace_back(nullptr, addLastBlock(run));
  for (const auto [run, blocks] : zip(runs, ends)) {
    BasicBlock* header = blocks.first = addBlockBefore(*run.first);
    header->getTerminator()->setMetadata(runHeaderMetadataName, MDNode::get(host.getContext(), {}));
    closeRun(*header, *blocks.second);
    kernel.sizesWithHelpers[header] = run.size;
  }
  analyses.invalidate(host, PreservedAnalyses::none());
  run(LoopSimplifyPass(), host, analyses);
  for (const auto& [header, last] : ends)
    hoistSharedArithmetic(*analyses.getResult<LoopAnalysis>(host).getLoopFor(header));
  run(LCSSAPass(), host, analyses);

  kernel.loopsWithRuns = std::make_shared<LoopInfo>(DominatorTree(host));
  for (const auto [run, blocks] : zip(runs, ends)) {
    Loop* loop = kernel.runs.emplace_back(kernel.loopsWithRuns->getLoopFor(blocks.first));
    loop->getLoopPreheader()->getTerminator()->setDebugLoc(run.place);
    Instruction* jump = blocks.second->getTerminator();
    ReplaceInstWithInst(jump, BranchInst::Create(jump->getSuccessor(1)));
  }
  analyses.invalidate(host, PreservedAnalyses::none());
}

bool isRun(const Loop& loop) {
  return loop.getHeader()->getTerminator()->hasMetadata(runHeaderMetadataName);
}

protocol::RunLines linesOfRun(const Loop& run) {
  const auto lineInKernel = [](const DILocation* place) {
    while (place != nullptr && place->getInlinedAt() != nullptr) place = place->getInlinedAt();
    const bool isOwn =
        place != nullptr && place->getFile() == place->getScope()->getSubprogram()->getFile();
    return isOwn ? place->getLine() : 0;
  };
  unsigned first = lineInKernel(run.getStartLoc().get());
  unsigned last = first;
  // The nest that names the run need not be the highest, if they lie in several branches. Other
  // code may have the line of a declaration.
  const auto startAt = [&](unsigned line) {
    if (line != 0 && (first == 0 || line < first)) first = line;
  };
  for (const Loop* nest : run) startAt(lineInKernel(nest->getStartLoc().get()));
  for (const Instruction& instruction : instructionsOf(run)) {
    const unsigned line = lineInKernel(instruction.getDebugLoc().get());
    if (callsHelper(instruction)) startAt(line);
    last = std::max(last, line);
  }
  return {first, last};
}

BasicBlock& lastBlockOf(const Loop& run) {
  return **find_if(run.blocks(), [&](const BasicBlock* block) {
    const BasicBlock* next = block->getUniqueSuccessor();
    return next != nullptr && !run.contains(next);
  });
}

void closeRun(BasicBlock& header, BasicBlock& last) {
  Instruction* jump = last.getTerminator();
  ReplaceInstWithInst(jump, BranchInst::Create(&header, jump->getSuccessor(0),
                                               ConstantInt::getFalse(last.getContext())));
}

} // namespace loopswap::embed
