#include "passes/embed/inline_allocators.h"

#include "passes/embed/temporaries.h"

#include <llvm/IR/InstIterator.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

/// In instructions, with the small functions that it leads to.
constexpr unsigned largestAllocator = 400;
/// Inlining can make an indirect call direct, and so show a recursion that no summary did.
constexpr unsigned mostCallsInAllocator = 32;

/// Of a call, and of the small functions that it leads to.
struct HeapUse {
  bool allocates = false;
  bool releases = false;
  /// The instructions that inlining them all would bring.
  unsigned size = 0;

  void add(const HeapUse& part) {
    allocates |= part.allocates;
    releases |= part.releases;
    size += part.size;
  }
};

class HeapUses {
public:
  explicit HeapUses(const CalleeInliner& inliner) : inliner_(inliner) {}

  HeapUse of(const Instruction& instruction) {
    const auto* call = dyn_cast<CallBase>(&instruction);
    if (call == nullptr) return {};
    const Function* callee = inliner_.smallCalleeOf(*call);
    if (callee == nullptr) return {.allocates = isAllocation(*call), .releases = isRelease(*call)};
    // A function that is met again before its result is known is recursive, and so too large.
    const HeapUse endless{.size = largestAllocator + 1};
    if (const auto [known, isNew] = uses_.try_emplace(callee, endless); !isNew)
      return known->second;
    HeapUse use{.size = callee->getInstructionCount()};
    for (const Instruction& inner : instructions(*callee)) use.add(of(inner));
    return uses_[callee] = use.size > largestAllocator     ? endless
                           : use.allocates || use.releases ? use
                                                           : HeapUse();
  }

  /// Whether it is a call of a small function that allocates or releases.
  bool leadsToHeap(const Instruction& instruction) {
    const HeapUse use = of(instruction);
    return (use.allocates || use.releases) && use.size > 0;
  }

private:
  const CalleeInliner& inliner_;
  DenseMap<const Function*, HeapUse> uses_;
};

} // namespace

bool releasesMemory(const Function& function, const CalleeInliner& inliner) {
  HeapUses uses(inliner);
  return any_of(instructions(function),
                [&](const Instruction& instruction) { return uses.of(instruction).releases; });
}

bool inlineAllocators(Function& function, CalleeInliner& inliner) {
  HeapUses uses(inliner);
  HeapUse all;
  std::vector<CallBase*> calls;
  for (Instruction& instruction : instructions(function)) {
    all.add(uses.of(instruction));
    if (uses.leadsToHeap(instruction)) calls.push_back(cast<CallBase>(&instruction));
  }
  if (calls.empty() || !all.allocates || !all.releases) return false;
  for (CallBase* call : calls) {
    SmallVector<CallBase*> pending = {call};
    for (unsigned count = 0; !pending.empty() && count < mostCallsInAllocator; ++count)
      for (CallBase* inner : inliner.inlineOnce(*pending.pop_back_val()))
        if (uses.leadsToHeap(*inner)) pending.push_back(inner);
  }
  return true;
}

} // namespace loopswap::embed
