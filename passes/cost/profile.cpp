#include "passes/cost/profile.h"

#include <cmath>

namespace loopswap::cost {
namespace {

/// Of the operations that a target times, only those of the divider are serial.
bool usesDivider(OperationKind kind) { return infoOf(kind).unit == ExecutionUnit::Serial; }

double schedulingModelShareOf(OperationKind kind, const MachineProfile& profile) {
  const auto& shares = profile.schedulingModelShare;
  if (usesDivider(kind)) return shares.divider;
  return kind == OperationKind::FloatAdd ? shares.adder : shares.multiplier;
}

} // namespace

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
      {"scheduling_model_share.adder", &profile.schedulingModelShare.adder, ZeroToOne},
      {"scheduling_model_share.multiplier", &profile.schedulingModelShare.multiplier, ZeroToOne},
      {"scheduling_model_share.divider", &profile.schedulingModelShare.divider, ZeroToOne},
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

MachineProfile withTimings(MachineProfile profile, std::span<const InstructionTiming> timings) {
  for (const InstructionTiming& timing : timings) {
    const OperationKind kind = kindOfInstruction(timing.op, timing.type, timing.registerBytes);
    const double share = schedulingModelShareOf(kind, profile);
    MachineProfile::OperationWeights& weights = profile.operations[kind];
    weights.latency = std::lerp(weights.latency, timing.latency, share);
    // The throughput of a pipelined operation follows from the ports that it shares with others.
    if (usesDivider(kind))
      weights.cost = std::lerp(weights.cost, timing.reciprocalThroughput, share);
  }
  return profile;
}

MachineProfile profileFor(const Target& target) {
  static const MachineProfile typicalCore = parseProfile(typicalCoreText());
  return withTimings(typicalCore, target.timings);
}

} // namespace loopswap::cost
