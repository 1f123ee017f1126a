#include "runtime/engine/timing/timings.h"

#include "runtime/guard/check_guard.h"
#include "runtime/tune/comparison.h"

#include <cmath>

namespace loopswap::engine {
namespace {

/// A short call that seems to take longer than this was interrupted.
constexpr double longestUninterruptedNs = 100e3;
/// If fewer matches of a shape were timed, all of them may have been interrupted.
constexpr std::uint32_t leastTimedMatches = 4;
/// What dispatch is known to cost leaves out the cache lines and the branch history that it takes
/// from the application, and the overlap of one short loop with the next. A winner that only just
/// repaid it could slow the application down.
constexpr double dispatchMargin = 2;
constexpr double leastWarmCalls = 8;
/// A shape matters to a run if it took this long, and this share of the run.
constexpr double leastShapeNs = 1e6;
constexpr double leastShareOfRun = 0.02;

} // namespace

const protocol::Measurement* findMeasurement(const std::vector<protocol::Measurement>& measurements,
                                             const std::string& schedule) {
  const auto found = std::ranges::find(measurements, schedule, &protocol::Measurement::schedule);
  return found == measurements.end() ? nullptr : &*found;
}

void Timings::addSample(VariantId id, const dispatch::Sample& sample) {
  const dispatch::Shape& shape = record_.shape();
  // Samples are comparable once they are scaled to a whole call with the first call's work.
  const double work = record_.work();
  const double scale = (work > 0 && sample.work > 0 ? work / sample.work : 1) / sample.share;
  const double ns = std::max(1.0, static_cast<double>(sample.ns)) * scale;
  sizesVary_ |= sample.work > 0 && sample.work != work;
  const VariantId incumbent = variants_.incumbent();
  if (sample.inRound && id != incumbent && variants_.medianNs(incumbent) > 0)
    trialNs_ += std::max(0.0, ns - variants_.medianNs(incumbent)) / scale;
  // A variant whose threads competed with the worker seems slower than it is.
  if (id == 0 || !context_.workerCompetedSince(sample.start) || variants_.medianNs(id) == 0)
    variants_.tournament().record(id, ns, sample.inRound, sample.share);

  VariantRecord& variant = variants_[id];
  if (sample.share < 1) {
    ++variant.pieces;
    variant.pieceCalls += sample.share;
  }
  if (sample.inRound) variant.roundCalls += sample.share;
  // Time off the processor is not taken out of a short call, so a few that were interrupted would
  // swamp the mean.
  const bool isShort = shape.typicalNs > 0 && shape.typicalNs < dispatch::shortestClockedNs;
  const double realNs = (isShort ? std::min(ns, longestUninterruptedNs) : ns) / scale;
  variant.allCalls.add(realNs, sample.share,
                       sample.inRound ? 1 : static_cast<double>(shape.samplePeriod));
  if (sample.inRound && shape.batch > 1) variant.batchedCalls.add(realNs, sample.share, 1);
  threads_.note(sample);

  trace::SampleRow traced{id, sample.start, sample.call, ns, sample.thread};
  if (sample.counted) {
    dispatch::Counts counts = sample.counts;
    for (double& count : counts) count *= scale;
    variants_.addCounts(id, counts);
    traced.counts.assign(counts.begin(), counts.end());
  }
  context_.trace.sample(record_.id(), traced);
}

std::vector<protocol::Measurement> Timings::measurements() const {
  std::vector<protocol::Measurement> all = variants_.measurements();
  if (!timedOriginalWell() && findMeasurement(inherited_, protocol::originalSchedule))
    std::erase_if(all,
                  [](const auto& each) { return each.schedule == protocol::originalSchedule; });
  for (protocol::Measurement& measurement : all) measurement.medianNs /= timeScale();
  for (const protocol::Measurement& measurement : inherited_)
    if (!findMeasurement(all, measurement.schedule)) all.push_back(measurement);
  return all;
}

// The calls that come before a stored winner is linked meet cold caches and page faults. They say
// less about all the others than an earlier run does.
bool Timings::timedOriginalWell() const {
  const bool ranOnlyCold =
      variants_[0].calls() < leastWarmCalls && variants_.callsRun() >= 2 * leastWarmCalls;
  return variants_.medianNs(0) > 0 &&
         !(ranOnlyCold && findMeasurement(inherited_, protocol::originalSchedule));
}

// The same sizes can take far more or less time with other data, or on a busier machine. Until the
// original is timed again, only the variant that was restored links this run to the earlier one.
double Timings::timeScale() const {
  if (timedOriginalWell() || !variants_.hasVariants() || variants_.medianNs(1) == 0) return 1;
  const protocol::Measurement* earlier = findMeasurement(inherited_, variants_[1].schedule());
  return earlier && earlier->medianNs > 0 ? variants_.medianNs(1) / earlier->medianNs : 1;
}

double Timings::originalNs() const {
  if (timedOriginalWell()) return variants_.medianNs(0);
  const protocol::Measurement* known = findMeasurement(inherited_, protocol::originalSchedule);
  return known ? known->medianNs : variants_[0].predictedNs();
}

bool Timings::originalMeasured() const {
  return variants_.medianNs(0) > 0 || findMeasurement(inherited_, protocol::originalSchedule);
}

double Timings::expectedNs(VariantId id) const {
  if (variants_.medianNs(id) > 0) return variants_.medianNs(id);
  const protocol::Measurement* known = findMeasurement(inherited_, variants_[id].schedule());
  return known ? known->medianNs * timeScale() : variants_[id].predictedNs();
}

bool Timings::losesToOriginalAtExit(VariantId id) const {
  if (id == 0) return false;
  const protocol::Measurement* own = findMeasurement(inherited_, variants_[id].schedule());
  const protocol::Measurement* original = findMeasurement(inherited_, protocol::originalSchedule);
  std::optional<double> storedSpeedup;
  if (own && original) storedSpeedup = original->medianNs / own->medianNs;
  return tune::originalWinsAtExit(variants_.tournament().speedup(id), storedSpeedup);
}

double Timings::watchedNs() const {
  return std::max(variants_.runNs(), static_cast<double>(record_.shape().watchedNs));
}

double Timings::spentNs() const {
  return watchedNs() + static_cast<double>(record_.shape().unwatchedNs);
}

double Timings::spentOrRunningNs() const {
  const double ns = spentNs();
  return ns > 0 ? ns : static_cast<double>(record_.ageNs());
}

double Timings::concurrency() const {
  return static_cast<double>(
      std::min<std::size_t>(threads_.mostAtOnce(), context_.node.processors));
}

bool Timings::mattersToRun() const {
  return spentNs() / concurrency() >= std::max(leastShapeNs, leastShareOfRun * context_.runNs());
}

// The estimate is for a fast machine, and for a region with one shape. The measurement is of the
// quickest call. So either may be too low, and the greater one counts.
double Timings::dispatchNs() const {
  const dispatch::Shape& shape = record_.shape();
  if (shape.timedMatches < leastTimedMatches) return record_.estimatedDispatchNs();
  const auto matchNs = static_cast<double>(shape.matchNs - context_.clockNs);
  return std::max(record_.estimatedDispatchNs(), dispatch::variantCallNs + matchNs);
}

double Timings::chargedDispatchNs() const {
  const dispatch::Shape& shape = record_.shape();
  const double others = std::max(0.0, static_cast<double>(shape.region->originalCalls) -
                                          static_cast<double>(shape.original.calls));
  const double payers = std::max(1.0, static_cast<double>(shape.region->calls) - others);
  const double basicNs =
      dispatch::basicDispatchCostNs(record_.contract().guard, record_.inputCount());
  return dispatchNs() + (dispatchMargin - 1 + others / payers) * basicNs;
}

// Tables are inspected only for a call in which a variant may run.
double Timings::totalDispatchNs() const {
  const protocol::Guard& guard = record_.contract().guard;
  const double uninspected =
      guard.readsMemory() ? std::max(0.0, variants_[0].calls() - variants_[0].roundCalls) : 0;
  return uninspected * dispatch::basicDispatchCostNs(guard, record_.inputCount()) +
         (variants_.callsRun() - uninspected) * dispatchNs();
}

// Short calls are compared in a few batches. If their work depends on data, one side may meet only
// the heavy ones. But no variant saves more on a call than the original takes on average.
double Timings::mostSpeedup(VariantId id) const {
  const double originalNs = variants_[0].allCalls.nsOr(0);
  const double ownNs = variants_[id].allCalls.nsOr(0);
  const bool wasBatched = variants_[0].batchedCalls.nsOr(0) > 0;
  return wasBatched && !sizesVary_ && ownNs > 0 ? 1 + (originalNs / ownNs) : HUGE_VAL;
}

std::optional<double> Timings::measuredSpeedup(VariantId id) const {
  if (const std::optional<double> inRounds = variants_.tournament().speedup(id))
    return std::min(*inRounds, mostSpeedup(id));
  if (!originalMeasured() || variants_.medianNs(id) == 0) return std::nullopt;
  return originalNs() * timeScale() / variants_.medianNs(id);
}

double Timings::measuredSavingNs() const {
  if (!originalMeasured()) return 0;
  const double savedNs = variants_.savedNs([this](VariantId id) { return measuredSpeedup(id); });
  return (savedNs - totalDispatchNs()) / concurrency();
}

double Timings::savingOverFirstNs() const {
  const double firstNs = variants_.hasVariants() ? variants_.medianNs(1) : 0;
  return variants_.savedNs([&](VariantId id) -> std::optional<double> {
    if (firstNs == 0 || variants_.medianNs(id) == 0) return std::nullopt;
    return firstNs / variants_.medianNs(id);
  });
}

} // namespace loopswap::engine
