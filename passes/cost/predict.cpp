#include "passes/cost/predict.h"

#include <algorithm>
#include <cmath>

namespace loopswap::cost {
namespace {

/// The time of two activities that overlap, but for a share of the shorter one.
double overlapped(double a, double b, double unhiddenShare) {
  return std::max(a, b) + (unhiddenShare * std::min(a, b));
}

double demandOn(ExecutionUnit unit, const BlockFeatures& features, const MachineProfile& profile) {
  double demand = 0;
  for (const OperationInfo& operation : allOperations())
    if (operation.unit == unit)
      demand += features.operations[operation.kind] * profile.operations[operation.kind].cost;
  return demand;
}

/// In loads or stores of one element.
double weigh(const Transfers& transfers, const MachineProfile& profile) {
  return transfers.plain + (transfers.vector * profile.transfers.vector) +
         (transfers.wideVector * profile.transfers.wideVector);
}

double loadsOf(const BlockFeatures& features, const MachineProfile& profile) {
  return weigh(features.loads, profile) + (features.spills * profile.transfers.loadsPerSpill) +
         features.reloadedInvariants;
}

double storesOf(const BlockFeatures& features, const MachineProfile& profile) {
  return weigh(features.stores, profile) +
         (weigh(features.blendedStores, profile) * profile.transfers.blendedStoreFactor) +
         (weigh(features.maskedStores, profile) * profile.transfers.maskedStoreFactor) +
         (features.spills * profile.transfers.storesPerSpill);
}

/// The factor by which a block slows down for having more streams than the prefetcher follows.
double streamSlowdown(const BlockFeatures& features, const MachineProfile& profile) {
  const double streams =
      features.vectorStreams + (features.laneStreams * profile.streams.laneWeight);
  const double followed =
      features.hasWideOperations ? profile.streams.followedWide : profile.streams.followed;
  return 1 + (std::max(0.0, streams - followed) * profile.streams.slowdownPerExtra);
}

double chainCyclesOf(const Chains& chains, const MachineProfile& profile) {
  std::vector<double> readyAt;
  readyAt.reserve(chains.steps.size());
  const auto latestOf = [&](const auto& steps) {
    double latest = 0;
    for (const std::size_t step : steps) latest = std::max(latest, readyAt[step]);
    return latest;
  };
  for (const ChainStep& step : chains.steps)
    readyAt.push_back(latestOf(step.after) + profile.operations[step.kind].latency);
  return std::max(0.0, latestOf(chains.lastResults) - latestOf(chains.earlierResults));
}

/// As if one thread ran the whole section.
double workCyclesOf(const ThreadSection& section, const MachineProfile& profile) {
  double cycles = (section.loopEntries * profile.loops.entryCycles) +
                  (section.variableLoopEntries * profile.loops.mispredictedExitCycles);
  for (const CountedBlock& block : section.blocks) {
    const BlockPrediction perRun = predictBlock(block.perRun, profile);
    // The chain of a loop that fits in the reorder window overlaps with that of its next execution.
    const double exposed =
        std::min(1.0, block.trips * perRun.instructions / profile.loops.reorderWindow);
    cycles += block.runs *
              overlapped(perRun.issueCycles, perRun.chainCycles * exposed, profile.unhidden.chain);
  }
  return cycles;
}

double speedUpOf(const ThreadSection& section, std::int64_t threads,
                 const MachineProfile& profile) {
  if (section.forks == 0) return 1;
  const double rounds = std::ceil(section.tasksPerFork / static_cast<double>(threads));
  return section.tasksPerFork / (rounds + profile.threads.stragglingTasks);
}

MachineProfile::MissCycles missCyclesOf(const MemoryFeatures& memory,
                                        const MachineProfile& profile) {
  MachineProfile::MissCycles cycles{.scattered = memory.tlbMisses * profile.missCycles.tlb};
  const auto add = [&](const LineTraffic& traffic, const MachineProfile::MissCycles& perLine) {
    cycles.streaming += (traffic.streaming + traffic.writeBacks) * perLine.streaming;
    cycles.scattered += traffic.scattered * perLine.scattered;
  };
  add(memory.firstLevel, profile.missCycles.firstLevel);
  add(memory.middleLevels, profile.missCycles.middleLevels);
  add(memory.lastLevel, profile.missCycles.lastLevel);
  add({.streaming = memory.coldScratchLines}, profile.missCycles.lastLevel);
  return cycles;
}

} // namespace

BlockPrediction predictBlock(const BlockFeatures& features, const MachineProfile& profile) {
  const double arithmetic = demandOn(ExecutionUnit::Arithmetic, features, profile);
  const double computing = arithmetic + demandOn(ExecutionUnit::Simple, features, profile);
  const double loads = loadsOf(features, profile);
  const double stores = storesOf(features, profile);
  const double instructions = computing + loads + stores;
  const auto& perCycle = profile.perCycle;
  const double busiest = std::max({
      arithmetic / perCycle.arithmetic,
      computing / (features.hasWideOperations ? perCycle.wideComputing : perCycle.computing),
      loads / perCycle.loads,
      stores / perCycle.stores,
      (instructions + profile.loops.instructions) / perCycle.instructions,
  });
  const double pipelined = busiest * streamSlowdown(features, profile);
  const double serial = demandOn(ExecutionUnit::Serial, features, profile);
  return {.instructions = instructions,
          .issueCycles = overlapped(pipelined, serial, profile.unhidden.serial),
          .chainCycles = chainCyclesOf(features.chains, profile)};
}

TimePrediction predict(const Features& features, const MachineProfile& profile) {
  double work = 0;
  double compute = 0;
  for (const ThreadSection& section : features.sections) {
    const double cycles = workCyclesOf(section, profile);
    work += cycles;
    compute += (cycles / speedUpOf(section, features.threads, profile)) +
               (section.forks * profile.threads.forkCycles);
  }
  // Threads share the misses as they share the computing.
  const double speedUp = compute > 0 ? std::max(1.0, work / compute) : 1;
  const auto [streaming, scattered] = missCyclesOf(features.memory, profile);
  const double memory = (streaming + scattered) / speedUp;
  const double unhidden = std::lerp(profile.unhidden.streaming, profile.unhidden.scattered,
                                    scattered / std::max(1.0, streaming + scattered));
  return {.computeCycles = compute,
          .memoryCycles = memory,
          .nanoseconds = overlapped(compute, memory, unhidden) / profile.cyclesPerNs};
}

} // namespace loopswap::cost
