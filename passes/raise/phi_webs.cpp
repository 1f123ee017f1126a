#include "passes/raise/phi_webs.h"

#include "passes/raise/prepare.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Instructions.h>
#include <map>

namespace loopswap::raising {
namespace {

using Instruction = llvm::Instruction;

class LiveRange {
public:
  explicit LiveRange(const Instruction& value) : value_(value) {
    for (const llvm::Use& use : value.uses()) {
      const auto* user = llvm::cast<Instruction>(use.getUser());
      if (const auto* phi = llvm::dyn_cast<llvm::PHINode>(user))
        markLiveOut(phi->getIncomingBlock(use));
      else
        markLiveIn(user->getParent());
    }
  }

  /// Whether the value is still needed once `other` is assigned. Phis are assigned on the way in.
  [[nodiscard]] bool covers(const Instruction& other) const {
    const llvm::BasicBlock* block = other.getParent();
    const bool here = value_.getParent() == block;
    if (llvm::isa<llvm::PHINode>(other))
      return here ? llvm::isa<llvm::PHINode>(value_) : liveIn_.contains(block);
    if (here ? other.comesBefore(&value_) : !liveIn_.contains(block)) return false;
    return liveOut_.contains(block) || llvm::any_of(value_.users(), [&](const llvm::User* user) {
             const auto* later = llvm::cast<Instruction>(user);
             return later->getParent() == block && other.comesBefore(later);
           });
  }

private:
  void markLiveOut(const llvm::BasicBlock* block) {
    liveOut_.insert(block);
    markLiveIn(block);
  }

  void markLiveIn(const llvm::BasicBlock* block) {
    if (block == value_.getParent() || !liveIn_.insert(block).second) return;
    for (const llvm::BasicBlock* before : llvm::predecessors(block)) markLiveOut(before);
  }

  const Instruction& value_;
  llvm::SmallPtrSet<const llvm::BasicBlock*, 8> liveIn_;
  llvm::SmallPtrSet<const llvm::BasicBlock*, 8> liveOut_;
};

class Webs {
public:
  void add(const Instruction* value) {
    if (!leaders.try_emplace(value, value).second) return;
    members_[value] = {value};
    ranges_.emplace(value, *value);
  }

  void tryToJoin(const llvm::PHINode* phi, const Instruction* operand) {
    add(operand);
    const llvm::Value* kept = leaders[phi];
    const llvm::Value* joined = leaders[operand];
    if (kept == joined) return;
    for (const Instruction* a : members_[kept])
      for (const Instruction* b : members_[joined])
        if (ranges_.at(a).covers(*b) || ranges_.at(b).covers(*a)) return;
    for (const Instruction* member : members_[joined]) {
      leaders[member] = kept;
      members_[kept].push_back(member);
    }
  }

  llvm::DenseMap<const llvm::Value*, const llvm::Value*> leaders;

private:
  std::map<const llvm::Value*, std::vector<const Instruction*>> members_;
  std::map<const Instruction*, LiveRange> ranges_;
};

} // namespace

llvm::DenseMap<const llvm::Value*, const llvm::Value*>
findPhiWebs(const Analyses& analyses, llvm::function_ref<bool(const llvm::Value*)> isStored) {
  struct PhiOperand {
    const llvm::PHINode* phi;
    const Instruction* operand;
  };
  Webs webs;
  // The copies in the deepest loops get the first chance to vanish.
  std::multimap<unsigned, PhiOperand, std::greater<>> copies;
  for (const llvm::BasicBlock& block : analyses.function)
    for (const llvm::PHINode& phi : block.phis()) {
      if (!isStored(&phi)) continue;
      webs.add(&phi);
      for (const llvm::Use& use : phi.incoming_values())
        if (const auto* operand = llvm::dyn_cast<Instruction>(use); operand && isStored(operand))
          copies.emplace(analyses.loops.getLoopDepth(phi.getIncomingBlock(use)),
                         PhiOperand{&phi, operand});
    }
  for (const auto& [depth, copy] : copies) webs.tryToJoin(copy.phi, copy.operand);
  return std::move(webs.leaders);
}

} // namespace loopswap::raising
