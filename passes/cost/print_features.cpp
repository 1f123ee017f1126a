#include "passes/cost/tree_features.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace loopswap::cost {
namespace {

std::string line(std::string_view prefix, std::string_view name, double value) {
  return value == 0 ? "" : fmt::format("{}{} {:.10g}\n", prefix, name, value);
}

std::string printTransfers(const std::string& prefix, const Transfers& transfers) {
  return line(prefix, "plain", transfers.plain) + line(prefix, "vector", transfers.vector) +
         line(prefix, "wide_vector", transfers.wideVector);
}

std::string printTraffic(const std::string& prefix, const LineTraffic& traffic) {
  return line(prefix, "streaming", traffic.streaming) +
         line(prefix, "scattered", traffic.scattered) +
         line(prefix, "write_backs", traffic.writeBacks);
}

std::string printChains(const std::string& indent, const Chains& chains) {
  std::string text;
  for (std::size_t place = 0; place < chains.steps.size(); ++place) {
    const ChainStep& step = chains.steps[place];
    text += fmt::format("{}step {} {}", indent, place, infoOf(step.kind).name);
    if (!step.after.empty()) text += fmt::format(" after {}", fmt::join(step.after, " "));
    if (chains.earlierResults.contains(place)) text += ", stored earlier";
    if (chains.lastResults.contains(place)) text += ", stored last";
    text += "\n";
  }
  return text;
}

std::string printBlock(const CountedBlock& block) {
  const std::string indent = "    ";
  const BlockFeatures& perRun = block.perRun;
  std::string text = block.loop.empty() ? "  block\n" : "  block in " + block.loop + "\n";
  text += line(indent, "runs", block.runs);
  text += line(indent, "trips", block.trips);
  for (const OperationInfo& operation : allOperations())
    text += line(indent, operation.name, perRun.operations[operation.kind]);
  text += printTransfers(indent + "loads.", perRun.loads);
  text += printTransfers(indent + "stores.", perRun.stores);
  text += printTransfers(indent + "blended_stores.", perRun.blendedStores);
  text += printTransfers(indent + "masked_stores.", perRun.maskedStores);
  text += line(indent, "spills", perRun.spills);
  text += line(indent, "reloaded_invariants", perRun.reloadedInvariants);
  text += line(indent, "vector_streams", perRun.vectorStreams);
  text += line(indent, "lane_streams", perRun.laneStreams);
  text += line(indent, "has_wide_operations", perRun.hasWideOperations ? 1 : 0);
  return text + printChains(indent, perRun.chains);
}

std::string printSection(const ThreadSection& section) {
  std::string text = section.forks > 0 ? "parallel\n" : "serial\n";
  text += line("  ", "forks", section.forks);
  text += line("  ", "tasks_per_fork", section.tasksPerFork);
  text += line("  ", "loop_entries", section.loopEntries);
  text += line("  ", "variable_loop_entries", section.variableLoopEntries);
  for (const CountedBlock& block : section.blocks) text += printBlock(block);
  return text;
}

} // namespace

std::string printFeatures(const Features& features) {
  std::string text = fmt::format("threads {}\n", features.threads);
  for (const ThreadSection& section : features.sections) text += printSection(section);
  text += "memory\n";
  text += printTraffic("  first_level.", features.memory.firstLevel);
  text += printTraffic("  middle_levels.", features.memory.middleLevels);
  text += printTraffic("  last_level.", features.memory.lastLevel);
  text += line("  ", "tlb_misses", features.memory.tlbMisses);
  return text + line("  ", "cold_scratch_lines", features.memory.coldScratchLines);
}

} // namespace loopswap::cost
