#include "passes/embed/inline_allocators.h"

#include "passes/embed/temporaries.h"

#include <llvm/IR/InstIterator.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

/// In instructions, with the small functions that it leads to.
constexpr unsigned largestAllocator = 400;
/// Inlining can make an indirect call direct, and so show a recursion that no summary did.
constexpr unsigned mostInlinedCalls = 1000;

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

private:
  const CalleeInliner& inliner_;
  DenseMap<const Function*, HeapUse> uses_;
};

} // namespace

bool inlineAllocators(Function& function, CalleeInliner& inliner) {
  HeapUses uses(inliner);
  HeapUse all;
  std::vector<CallBase*> calls;
  const auto consider = [&](Instruction& instruction) {
    const HeapUse use = uses.of(instruction);
    all.add(use);
    if ((use.allocates || use.releases) && use.size > 0)
      calls.push_back(cast<CallBase>(&instruction));
  };
  for (Instruction& instruction : instructions(function)) consider(instruction);
  if (calls.empty() || !all.allocates || !all.releases) return false;
  for (unsigned count = 0; !calls.empty() && count < mostInlinedCalls; ++count) {
    CallBase* call = calls.back();
    calls.pop_back();
    for (CallBase* inner : inliner.inlineOnce(*call)) consider(*inner);
  }
  return true;
}

} // namespace loopswap::embed
