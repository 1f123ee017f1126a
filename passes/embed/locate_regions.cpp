#include "passes/embed/locate_regions.h"

#include "passes/embed/fences.h"

#include <llvm/IR/InstIterator.h>

namespace loopswap::embed {

using namespace llvm;

MapVector<EmbeddedRegion*, Presence> locateRegions(Function& host, RegionTable& regions) {
  MapVector<EmbeddedRegion*, Presence> found;
  DenseMap<const BasicBlock*, CallInst*> armedIn;
  SmallVector<CallInst*> leaves;
  for (Instruction& instruction : instructions(host)) {
    if (!regionTagOf(instruction)) continue;
    auto* call = cast<CallInst>(&instruction);
    if (isFence(*call))
      for (EmbeddedRegion* region : regions.relyingOn(*call)) found[region].fences.push_back(call);
    if (markerOf(*call) == Marker::Leave) leaves.push_back(call);
    if (markerOf(*call) != Marker::Armed) continue;
    armedIn[call->getParent()] = call;
    found[&regions.at(*call)].copies[call];
  }
  for (const CallInst* leave : leaves) {
    EmbeddedRegion* region = &regions.at(*leave);
    Blocks between;
    SmallVector<CallInst*> starts;
    for (SmallVector<const BasicBlock*> pending(predecessors(leave->getParent()));
         !pending.empty();) {
      const BasicBlock* block = pending.pop_back_val();
      if (CallInst* armed = armedIn.lookup(block);
          armed != nullptr && !is_contained(regions.around(regions.at(*armed)), region))
        starts.push_back(armed);
      else if (between.insert(block).second)
        append_range(pending, predecessors(block));
    }
    for (CallInst* armed : starts)
      if (&regions.at(*armed) == region) found[region].copies[armed].insert_range(between);
  }
  return found;
}

} // namespace loopswap::embed
