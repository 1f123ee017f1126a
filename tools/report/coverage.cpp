#include "tools/report/coverage.h"

#include "tools/report/nesting.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace loopswap::report {
namespace {

constexpr double leastNotedShare = 0.05;

struct TimeByOutcome {
  std::map<Outcome, double> ns;
  double estimatedNs = 0;

  [[nodiscard]] double totalNs() const {
    double sum = 0;
    for (const auto& [outcome, part] : ns) sum += part;
    return sum;
  }

  void add(Outcome outcome, const Totals& totals) {
    ns[outcome] += std::max(0.0, totals.timeNs());
    estimatedNs += std::max(0.0, totals.unwatchedNs);
  }

  void add(const TimeByOutcome& other) {
    for (const auto& [outcome, part] : other.ns) ns[outcome] += part;
    estimatedNs += other.estimatedNs;
  }
};

/// Inner regions run only in the outer one's original, so they share out the time of those of its
/// shapes that have no winner.
TimeByOutcome nested(TimeByOutcome outer, const TimeByOutcome& inner) {
  const double innerNs = inner.totalNs();
  if (outer.totalNs() <= 0) return inner;
  // Shapes that never got hot can hold inner regions too. Only measured time proves that.
  outer.ns[Outcome::Refused] += std::max(0.0, innerNs - inner.estimatedNs - outer.totalNs());
  const double originalNs = outer.totalNs() - outer.ns[Outcome::Won];
  if (innerNs <= 0 || originalNs <= 0) return outer;

  const double takenNs = std::min(innerNs, originalNs);
  TimeByOutcome result{.estimatedNs = outer.estimatedNs};
  for (const auto& [around, aroundNs] : outer.ns) {
    const double givenNs = around == Outcome::Won ? 0 : aroundNs * (takenNs / originalNs);
    result.ns[around] += aroundNs - givenNs;
    for (const auto& [own, ownNs] : inner.ns) {
      const double partNs = givenNs * (ownNs / innerNs);
      result.ns[std::max(around, own)] += partNs;
      if (own > around) result.estimatedNs += partNs * (inner.estimatedNs / innerNs);
    }
  }
  result.estimatedNs = std::min(result.estimatedNs, result.totalNs());
  return result;
}

/// Copies of one loop have one hash, and an inner region names only that, so they count together.
class NestTimes {
public:
  explicit NestTimes(const TracedRun& trace) {
    const Nesting nesting(trace);
    for (const auto& [id, region] : trace.regions) {
      TimeByOutcome& time = byHash_[region.hash];
      for (const auto& [shapeId, shape] : region.shapes)
        time.add(outcomeOf(shape),
                 nesting.isBesideItsNests(region) ? nesting.totalsOf(region, shape) : shape.totals);
      const TracedRegion* around = nesting.chainOf(region).back();
      const bool isBesideRun =
          around->hash == region.outerHash && nesting.isBesideItsNests(*around);
      if (!region.hash.empty() && !region.outerHash.empty() && !isBesideRun)
        outerOf_.emplace(region.hash, region.outerHash);
    }
    std::erase_if(outerOf_, [&](const auto& link) { return !byHash_.contains(link.second); });
    for (const auto& [inner, outer] : outerOf_) innerOf_[outer].push_back(inner);
  }

  TimeByOutcome total() {
    TimeByOutcome sum;
    for (const auto& [hash, time] : byHash_)
      if (!outerOf_.contains(hash)) sum.add(take(hash, 0));
    // Whatever is left lies inside itself, by a damaged trace's word.
    for (const auto& [hash, time] : byHash_) sum.add(take(hash, 0));
    return sum;
  }

private:
  TimeByOutcome take(std::string_view hash, int depth) {
    if (depth > deepestNest || !taken_.insert(hash).second) return {};
    TimeByOutcome inner;
    for (const std::string_view each : innerOf_[hash]) inner.add(take(each, depth + 1));
    return nested(byHash_.at(hash), inner);
  }

  std::map<std::string_view, TimeByOutcome> byHash_;
  std::map<std::string_view, std::string_view> outerOf_;
  std::map<std::string_view, std::vector<std::string_view>> innerOf_;
  std::set<std::string_view> taken_;
};

} // namespace

Coverage coverageOf(const TracedRun& trace) {
  TimeByOutcome inLoops = NestTimes(trace).total();
  for (const auto& [key, place] : trace.places) {
    inLoops.ns[outcomeOf(place)] += place.untimedNs;
    inLoops.estimatedNs += place.untimedNs;
  }
  const double preemptedNs = std::min(trace.sumOf(&TracedProcess::preemptedNs), trace.runNs());
  Coverage coverage{.wholeNs = std::max(trace.runNs() - preemptedNs, inLoops.totalNs()),
                    .hasProfile = !trace.places.empty()};
  for (const Outcome outcome : allOutcomes)
    coverage.shares[outcome] = coverage.shareOf(inLoops.ns[outcome]);
  coverage.elsewhere = std::max(0.0, 1 - coverage.shareOf(inLoops.totalNs()));
  coverage.estimated = coverage.shareOf(inLoops.estimatedNs);
  return coverage;
}

std::string noteOnBusyProcessors(const TracedRun& trace) {
  const auto shareOf = [&](double TracedProcess::* time) {
    return trace.runNs() > 0 ? std::min(1.0, trace.sumOf(time) / trace.runNs()) : 0;
  };
  const double heldBack = shareOf(&TracedProcess::heldBackNs);
  const double preempted = shareOf(&TracedProcess::preemptedNs);
  std::vector<std::string> sentences;
  if (heldBack >= leastNotedShare)
    sentences.push_back(fmt::format(
        "Tuning was held back for {:.0f}% of the run, as no processor was idle.", 100 * heldBack));
  if (preempted >= leastNotedShare)
    sentences.push_back(
        fmt::format("The shares leave out {:.0f}% of the run, spent waiting for a processor.",
                    100 * preempted));
  return fmt::format("{}", fmt::join(sentences, " "));
}

std::string noteOnElsewhere(const TracedRun& trace) {
  for (const TracedProcess& process : trace.processes)
    if (!process.profileNote.empty())
      return "It cannot be divided, as " + process.profileNote + ".";
  return "To see where, `loopswap run` needs a program that was built with -g.";
}

} // namespace loopswap::report
