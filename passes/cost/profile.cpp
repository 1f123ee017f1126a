#include "passes/cost/profile.h"

namespace loopswap::cost {

std::vector<ProfileEntry> entriesOf(MachineProfile& profile) {
  using enum ProfileEntry::Bounds;
  std::vector<ProfileEntry> entries{
      {"cycles_per_ns", &profile.cyclesPerNs, Positive},
      {"per_cycle.arithmetic", &profile.perCycle.arithmetic, Positive},
      {"per_cycle.computing", &profile.perCycle.computing, Positive},
      {"per_cycle.wide_computing", &profile.perCycle.wideComputing, Positive},
      {"per_cycle.loads", &profile.perCycle.loads, Positive},
      {"per_cycle.stores", &profile.perCycle.stores, Positive},
      {"per_cycle.instructions", &profile.perCycle.instructions, Positive},
      {"transfers.vector", &profile.transfers.vector},
      {"transfers.wide_vector", &profile.transfers.wideVector},
      {"transfers.blended_store_factor", &profile.transfers.blendedStoreFactor},
      {"transfers.masked_store_factor", &profile.transfers.maskedStoreFactor},
      {"transfers.loads_per_spill", &profile.transfers.loadsPerSpill},
      {"transfers.stores_per_spill", &profile.transfers.storesPerSpill},
      {"streams.followed", &profile.streams.followed},
      {"streams.followed_wide", &profile.streams.followedWide},
      {"streams.lane_weight", &profile.streams.laneWeight},
      {"streams.slowdown_per_extra", &profile.streams.slowdownPerExtra},
      {"loops.instructions", &profile.loops.instructions},
      {"loops.entry_cycles", &profile.loops.entryCycles},
      {"loops.mispredicted_exit_cycles", &profile.loops.mispredictedExitCycles},
      {"loops.reorder_window", &profile.loops.reorderWindow, Positive},
      {"threads.fork_cycles", &profile.threads.forkCycles},
      {"threads.straggling_tasks", &profile.threads.stragglingTasks},
      {"miss_cycles.first_level.streaming", &profile.missCycles.firstLevel.streaming},
      {"miss_cycles.first_level.scattered", &profile.missCycles.firstLevel.scattered},
      {"miss_cycles.middle_levels.streaming", &profile.missCycles.middleLevels.streaming},
      {"miss_cycles.middle_levels.scattered", &profile.missCycles.middleLevels.scattered},
      {"miss_cycles.last_level.streaming", &profile.missCycles.lastLevel.streaming},
      {"miss_cycles.last_level.scattered", &profile.missCycles.lastLevel.scattered},
      {"miss_cycles.tlb", &profile.missCycles.tlb},
      {"unhidden.serial", &profile.unhidden.serial, ZeroToOne},
      {"unhidden.chain", &profile.unhidden.chain, ZeroToOne},
      {"unhidden.streaming", &profile.unhidden.streaming, ZeroToOne},
      {"unhidden.scattered", &profile.unhidden.scattered, ZeroToOne},
  };
  for (const OperationInfo& operation : allOperations()) {
    const std::string name = "operations." + std::string(operation.name);
    MachineProfile::OperationWeights& weights = profile.operations[operation.kind];
    const bool isSerial = operation.unit == ExecutionUnit::Serial;
    entries.push_back({name + (isSerial ? ".cycles" : ".instructions"), &weights.cost});
    if (operation.hasLatency) entries.push_back({name + ".latency", &weights.latency});
  }
  return entries;
}

MachineProfile profileFor(const Target& target) {
  static const MachineProfile typicalCore = parseProfile(typicalCoreText());
  MachineProfile profile = typicalCore;
  for (const InstructionTiming& timing : target.timings) {
    const OperationKind kind = kindOfInstruction(timing.op, timing.type, timing.registerBytes);
    profile.operations[kind].latency = timing.latency;
    // The throughput of a pipelined operation follows from the ports that it shares with others.
    if (infoOf(kind).unit == ExecutionUnit::Serial)
      profile.operations[kind].cost = timing.reciprocalThroughput;
  }
  return profile;
}

} // namespace loopswap::cost
