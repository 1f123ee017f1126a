#include "passes/embed/host_variation.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Instructions.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

StringRef calleeNameOf(const Value& value) {
  const auto* call = dyn_cast<CallBase>(&value);
  return call != nullptr ? call->getCalledOperand()->getName() : "";
}

bool sharesOutIterations(const Value& call) {
  const StringRef name = calleeNameOf(call);
  return name.starts_with("__kmpc_") && (name.contains("static_init") || name.contains("dispatch"));
}

} // namespace

bool contentsVaryInHost(const Value& variable, const Loop& nest) {
  if (!isa<AllocaInst, GlobalVariable>(variable)) return false;
  const Loop& outermost = *nest.getOutermostLoop();
  return any_of(variable.users(), [&](const User* user) {
    const auto* store = dyn_cast<StoreInst>(user);
    return sharesOutIterations(*user) ||
           (store != nullptr && store->getPointerOperand() == &variable &&
            !isa<Constant>(store->getValueOperand()) && outermost.contains(store) &&
            !nest.contains(store));
  });
}

bool variesInHost(const Value& value, const Loop& nest) {
  SmallPtrSet<const Value*, 16> seen;
  SmallVector<const Value*> pending = {&value};
  while (!pending.empty()) {
    const auto* source = dyn_cast<Instruction>(pending.pop_back_val());
    if (source == nullptr || !seen.insert(source).second) continue;
    if (calleeNameOf(*source).starts_with("omp_get_thread_num")) return true;
    if (isa<LoadInst>(source) && contentsVaryInHost(*source->getOperand(0), nest)) return true;
    for (const Loop* around = nest.getParentLoop(); around; around = around->getParentLoop())
      if (isa<PHINode>(source) && source->getParent() == around->getHeader()) return true;
    append_range(pending, source->operand_values());
  }
  return false;
}

} // namespace loopswap::embed
