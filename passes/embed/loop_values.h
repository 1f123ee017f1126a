// Small questions about loops that several steps ask.
#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Instructions.h>

namespace loopswap::embed {

using Instructions = std::vector<std::reference_wrapper<llvm::Instruction>>;

inline Instructions instructionsOf(llvm::ArrayRef<llvm::BasicBlock*> blocks) {
  Instructions all;
  for (llvm::BasicBlock* block : blocks) all.insert(all.end(), block->begin(), block->end());
  return all;
}

inline Instructions instructionsOf(const llvm::Loop& loop) {
  return instructionsOf(loop.getBlocks());
}

inline llvm::SmallVector<llvm::BasicBlock*> blocksOf(llvm::Function& function) {
  return llvm::to_vector(llvm::make_pointer_range(function));
}

/// Without those of inner loops.
inline unsigned ownInstructionCount(const llvm::Loop& loop, const llvm::LoopInfo& loops) {
  unsigned count = 0;
  for (const llvm::BasicBlock* block : loop.blocks())
    if (loops.getLoopFor(block) == &loop) count += block->size();
  return count;
}

/// The instructions of the loop that the values are computed from.
inline llvm::SmallPtrSet<const llvm::Instruction*, 16>
sourcesOf(llvm::SmallVector<const llvm::Value*> pending, const llvm::Loop& loop, bool behindLoads) {
  using namespace llvm;
  SmallPtrSet<const Instruction*, 16> sources;
  while (!pending.empty())
    if (const auto* source = dyn_cast<Instruction>(pending.pop_back_val());
        source != nullptr && loop.contains(source) && sources.insert(source).second &&
        (behindLoads || !isa<LoadInst>(source)))
      append_range(pending, source->operand_values());
  return sources;
}

/// Whether each iteration only adds to this phi of the loop's header, if it changes it at all.
inline bool isInduction(const llvm::PHINode& phi, const llvm::Loop& loop) {
  using namespace llvm;
  SmallPtrSet<const Value*, 8> open = {&phi};
  const auto carries = [&](const auto& self, const Value* value) -> bool {
    const auto* step = dyn_cast<Instruction>(value);
    if (step == nullptr || !loop.contains(step)) return false;
    if (open.contains(step)) return true;
    const auto from = [&](unsigned operand) { return self(self, step->getOperand(operand)); };
    switch (step->getOpcode()) {
    case Instruction::Add: return from(0) || from(1);
    case Instruction::Select: return from(1) && from(2);
    case Instruction::Sub:
    case Instruction::GetElementPtr:
    case Instruction::SExt:
    case Instruction::ZExt:
    case Instruction::Trunc: return from(0);
    case Instruction::PHI:
      open.insert(step);
      if (step->getParent() != loop.getHeader() && all_of(seq(step->getNumOperands()), from))
        return true;
      open.erase(step);
      return false;
    default: return false;
    }
  };
  return carries(carries, phi.getIncomingValueForBlock(loop.getLoopLatch()));
}

} // namespace loopswap::embed
