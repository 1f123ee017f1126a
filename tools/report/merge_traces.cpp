#include "tools/report/merge_traces.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace loopswap::report {
namespace {

template <typename T> void append(std::vector<T>& to, std::vector<T>& from) {
  to.insert(to.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
}

/// The id of the first entry that matches and was not matched before: two entries of one process
/// that look alike are still two. Failing that, an unused id, which is `wanted` if possible.
template <typename T, typename Matches>
Id matchOrFreeId(const std::map<Id, T>& entries, std::set<Id>& taken, Id wanted,
                 const Matches& matches) {
  for (const auto& [id, entry] : entries)
    if (!taken.contains(id) && matches(entry)) return *taken.insert(id).first;
  if (entries.contains(wanted))
    for (wanted = 0; entries.contains(wanted);) ++wanted;
  return *taken.insert(wanted).first;
}

void assignToProcess(TracedRun& trace, std::uint32_t process) {
  for (TracedNote& note : trace.notes) note.when.process = process;
  for (auto& [regionId, region] : trace.regions)
    for (auto& [shapeId, shape] : region.shapes) {
      for (TracedCompile& compile : shape.compiles) compile.start.process = process;
      for (TracedSwap& swap : shape.swaps) swap.when.process = process;
      for (TracedPhase& phase : shape.phases) phase.when.process = process;
      for (auto& [id, variant] : shape.variants)
        for (TracedSample& sample : variant.samples) sample.process = process;
    }
}

void mergeTimes(TracedVariant& into, const TracedVariant& from, double share) {
  if (!from.medianNs) return;
  into.medianNs = into.medianNs ? std::lerp(*into.medianNs, *from.medianNs, share) : from.medianNs;
  if (from.speedup)
    into.speedup = std::lerp(into.speedup.value_or(*from.speedup), *from.speedup, share);
  if (from.lowNs) into.lowNs = std::min(into.lowNs.value_or(*from.lowNs), *from.lowNs);
  if (from.highNs) into.highNs = std::max(into.highNs.value_or(*from.highNs), *from.highNs);
}

// Counted and simulated misses are never averaged: the counted ones replace the others.
void mergeMisses(TracedVariant& into, TracedVariant& from, double share) {
  if (into.arrays.empty()) into.arrays = std::move(from.arrays);
  if (into.simulated.empty()) into.simulated = std::move(from.simulated);
  if (from.measured.empty()) return;
  if (into.measured.empty() || (from.source == "hardware" && into.source != "hardware")) {
    into.source = from.source;
    into.measured = std::move(from.measured);
    into.sampledShare = from.sampledShare;
    into.guessedShare = from.guessedShare;
  } else if (into.source == from.source) {
    into.guessedShare = std::max(into.guessedShare, from.guessedShare);
    for (TracedMisses& entry : into.measured)
      if (const std::optional<double> other = missesAt(from.measured, entry.level))
        entry.misses = std::lerp(entry.misses, *other, share);
  }
}

void mergeVariant(TracedVariant& into, TracedVariant from) {
  const double timed = double(into.timedCalls) + double(from.timedCalls);
  const double share = timed > 0 ? double(from.timedCalls) / timed : 0.5;
  mergeTimes(into, from, share);
  mergeMisses(into, from, share);
  into.calls += from.calls;
  into.timedCalls += from.timedCalls;
  into.declinedCalls += from.declinedCalls;
  if (into.state == "untried" || from.state == "banned") into.state = from.state;
  if (into.predicted.empty()) {
    into.predictedNs = from.predictedNs;
    into.isGuessed = from.isGuessed;
    into.predicted = std::move(from.predicted);
    into.predictedWarm = std::move(from.predictedWarm);
    into.predictedCold = std::move(from.predictedCold);
    into.predictedByLine = std::move(from.predictedByLine);
  }
  if (into.loops.empty()) into.loops = std::move(from.loops);
  if (into.verdicts.empty()) into.verdicts = std::move(from.verdicts);
  append(into.samples, from.samples);
}

void mergePlace(SampledPlace& into, const SampledPlace& from) {
  into.ns += from.ns;
  into.systemNs += from.systemNs;
  into.untimedNs += from.untimedNs;
  if (into.callee == from.callee)
    into.calleeNs += from.calleeNs;
  else if (into.calleeNs < from.calleeNs)
    std::tie(into.callee, into.calleeNs) = std::tie(from.callee, from.calleeNs);
}

void electWinner(TracedShape& shape, const std::map<Id, std::size_t>& votes) {
  const auto standing = [&](const auto& vote) {
    return std::pair(vote.second, shape.speedUp(shape.variants.at(vote.first)).value_or(0));
  };
  shape.winner = std::ranges::max_element(votes, {}, standing)->first;
  for (auto& [id, variant] : shape.variants)
    if (id == shape.winner)
      variant.state = "winner";
    else if (variant.state == "winner")
      variant.state = "lost";
}

} // namespace

void TraceMerger::add(TracedRun trace) {
  const TracedProcess& process = trace.processes.front();
  if (!processes_.emplace(process.host, process.pid, process.startUnixNs).second) {
    merged_.warnings.push_back(
        fmt::format("the trace of process {} was given twice; it counts once", process.pid));
    return;
  }
  assignToProcess(trace, static_cast<std::uint32_t>(merged_.processes.size()));
  append(merged_.processes, trace.processes);
  append(merged_.notes, trace.notes);
  append(merged_.warnings, trace.warnings);
  for (const auto& [key, place] : trace.places)
    if (const auto [known, isNew] = merged_.places.emplace(key, place); !isNew)
      mergePlace(known->second, place);
  if (merged_.regions.empty()) {
    merged_.regions = std::move(trace.regions);
    return;
  }
  const auto identity = [](const TracedRegion& r) {
    return std::tie(r.hash, r.line, r.kernel, r.file);
  };
  std::set<Id> taken;
  for (auto& [ownId, region] : trace.regions) {
    const auto same = [&, &region = region](const TracedRegion& other) {
      return identity(other) == identity(region);
    };
    const Id id = matchOrFreeId(merged_.regions, taken, ownId, same);
    if (merged_.regions.contains(id))
      mergeRegion(merged_.regions.at(id), std::move(region));
    else
      merged_.regions.emplace(id, std::move(region));
  }
}

TracedRun TraceMerger::finish() && {
  for (auto& [regionId, region] : merged_.regions)
    for (auto& [shapeId, shape] : region.shapes)
      if (const auto votes = votes_.find(&shape); votes != votes_.end())
        electWinner(shape, votes->second);
  return std::move(merged_);
}

void TraceMerger::mergeRegion(TracedRegion& into, TracedRegion from) {
  std::set<Id> taken;
  for (auto& [ownId, shape] : from.shapes) {
    const auto same = [label = shape.label()](const TracedShape& other) {
      return other.label() == label;
    };
    const Id id = matchOrFreeId(into.shapes, taken, ownId, same);
    if (into.shapes.contains(id))
      mergeShape(into.shapes.at(id), std::move(shape));
    else
      into.shapes.emplace(id, std::move(shape));
  }
}

void TraceMerger::mergeShape(TracedShape& into, TracedShape from) {
  std::set<Id> taken;
  std::map<Id, Id> renumbered;
  for (auto& [ownId, variant] : from.variants) {
    const auto same = [&schedule = variant.schedule](const TracedVariant& other) {
      return other.schedule == schedule;
    };
    const Id id = renumbered[ownId] = matchOrFreeId(into.variants, taken, ownId, same);
    if (into.variants.contains(id))
      mergeVariant(into.variants.at(id), std::move(variant));
    else
      into.variants.emplace(id, std::move(variant));
  }
  for (TracedSwap& swap : from.swaps) {
    swap.from = renumbered.at(swap.from);
    swap.to = renumbered.at(swap.to);
  }
  for (TracedCompile& compile : from.compiles)
    if (compile.variant && renumbered.contains(*compile.variant))
      compile.variant = renumbered.at(*compile.variant);
  append(into.swaps, from.swaps);
  append(into.compiles, from.compiles);
  for (TracedRefusal& refusal : from.refusedSchedules)
    if (std::ranges::count(into.refusedSchedules, refusal) == 0)
      into.refusedSchedules.push_back(std::move(refusal));
  append(into.phases, from.phases);
  into.totals += from.totals;
  // Only a process whose worker got to the shape knows these.
  if (into.remarks.empty()) into.remarks = std::move(from.remarks);
  if (!into.refusal && into.variants.size() == 1) into.refusal = std::move(from.refusal);

  std::map<Id, std::size_t>& votes = votes_[&into];
  if (votes.empty()) votes[into.winner] = 1;
  ++votes[renumbered.at(from.winner)];
}

} // namespace loopswap::report
