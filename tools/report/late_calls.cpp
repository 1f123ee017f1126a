#include "tools/report/late_calls.h"

#include <algorithm>

namespace loopswap::report {
namespace {

/// No program makes more calls, and sums of such counts cannot overflow.
constexpr std::int64_t mostCalls = std::int64_t{1} << 48;

std::int64_t plausible(std::int64_t calls) { return std::clamp<std::int64_t>(calls, 0, mostCalls); }

} // namespace

void LateCalls::Since::add(const TracedSample& sample) {
  if (sample.at < at) return;
  ++samples;
  ns += sample.ns;
}

void LateCalls::noteSummary(double at) { summary_ = {at}; }

void LateCalls::noteResult(Id variant, double at) { results_[variant] = {at}; }

void LateCalls::noteSample(Id variant, const TracedSample& sample) {
  summary_.add(sample);
  results_[variant].add(sample);
  lastCall_ = std::max(lastCall_, plausible(sample.call));
}

void LateCalls::addTo(TracedShape& shape, double endNs) const {
  const std::int64_t reported = plausible(shape.totals.calls);
  std::int64_t calls = std::max(reported, lastCall_ + 1);
  for (const TracedSwap& swap : shape.swaps) calls = std::max(calls, plausible(swap.call));
  for (const TracedPhase& phase : shape.phases) calls = std::max(calls, plausible(phase.call));
  if (calls == reported) return;

  std::int64_t unassigned = calls;
  for (auto& [id, variant] : shape.variants) {
    const auto late = results_.find(id);
    variant.calls = plausible(variant.calls) + (late != results_.end() ? late->second.samples : 0);
    unassigned = plausible(unassigned - variant.calls);
  }
  TracedVariant& winner = shape.variants.at(shape.winner);
  winner.calls += unassigned;

  // A call that runs in pieces has several samples, each of which is scaled to the whole call.
  const std::int64_t timed = std::min(summary_.samples, calls - reported);
  const double sampleNs = summary_.samples > 0 ? summary_.ns / double(summary_.samples) : 0;
  const double lateNs = double(timed) * sampleNs +
                        double(calls - reported - timed) * winner.medianNs.value_or(sampleNs);
  shape.totals.calls = calls;
  shape.totals.runNs += std::clamp(lateNs, 0.0, std::max(0.0, endNs - summary_.at));
}

} // namespace loopswap::report
