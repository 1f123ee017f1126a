#include "runtime/engine/storage/store_synchronizer.h"

#include "runtime/engine/storage/preload.h"

namespace loopswap::engine {
namespace {

/// A search that is still going on is saved no more often.
constexpr Nanoseconds saveIntervalNs = 1'000'000'000;

} // namespace

void StoreSynchronizer::restore(const store::Entry& entry, Origin origin) {
  if (entry.request.inputs.size() != record_.inputCount()) return;
  record_.useStoredCall(entry.request);
  // A stored winner comes from a run that passed the test of mappings, and is not held up for it.
  record_.describe(entry.description, /*checksMappings=*/jobs_.workerUsed());
  variants_.describeOriginal();
  progress_.closeIfRefused();
  if (progress_.phase() == Phase::Closed) return;
  warnOfOtherCaches(entry);
  timings_.inherit(entry.measurements);
  crossRun_.setEarlierSearchNs(entry.tunedNs);
  inStore_ = origin == Origin::Store;
  try {
    restoreVariants(entry, origin);
  } catch (const std::runtime_error& error) {
    context_.trace.note("warning", std::string("cannot link the stored winner: ") + error.what(),
                        record_.id());
    recompileWinner(entry.winner.candidate.schedule);
    return;
  }
  jobs_.candidates().exclude(entry.winner.candidate.schedule);
  restoreMeasurements();
  record_.shape().typicalNs = static_cast<Nanoseconds>(entry.winnerNs);
  progress_.enter(entry.settled ? Phase::Settled : Phase::Suspended, "its winner was known");
  savedRevision_ = progress_.revision();
}

void StoreSynchronizer::warnOfOtherCaches(const store::Entry& entry) {
  const std::string& caches = entry.request.options.caches;
  if (caches == context_.config.caches) return;
  const std::string setting =
      caches.empty() ? "without LOOPSWAP_CACHES" : "with LOOPSWAP_CACHES=" + caches;
  context_.trace.note("warning", record_.place() + ": the stored predictions were made " + setting,
                      record_.id());
}

void StoreSynchronizer::restoreVariants(const store::Entry& entry, Origin origin) {
  const auto add = [&](const protocol::CompiledVariant& compiled) {
    const VariantId id = variants_.addCompared(compiled, origin);
    if (id != 0) jobs_.candidates().exclude(compiled.candidate.schedule);
    return id;
  };
  const bool searchGoesOn =
      origin == Origin::Store && context_.config.mode == Mode::Adapt && !entry.settled;
  const protocol::CompiledVariant& runner = tune::runnerOf(entry, searchGoesOn);
  if (auto* preloaded = static_cast<PreloadedWinner*>(record_.shape().preloaded);
      preloaded && preloaded->code)
    variants_.adopt(runner, preloaded->variant, std::move(preloaded->code));
  progress_.install(add(runner), &runner == &entry.winner ? nameOf(origin) : "trial");
  if (!searchGoesOn) {
    crossRun_.inheritRunCount(entry.history);
    return;
  }
  crossRun_.inherit(entry.history);
  if (entry.history.challenger)
    crossRun_.setComparison({add(entry.winner), add(*entry.history.challenger)});
}

// What an earlier run has timed or simulated need not be again.
void StoreSynchronizer::restoreMeasurements() {
  for (const protocol::Measurement& measurement : timings_.inherited()) {
    jobs_.candidates().exclude(measurement.schedule);
    const auto id = variants_.find(measurement.schedule);
    const auto& simulated =
        measurement.missesFromHardware ? measurement.simulatedMisses : measurement.misses;
    if (id && !simulated.empty())
      variants_[*id].simulation =
          protocol::Simulation{simulated, measurement.sampledShare, measurement.guessedShare,
                               measurement.samplingErrors};
  }
}

void StoreSynchronizer::recompileWinner(const std::string& schedule) {
  if (schedule == protocol::originalSchedule) return;
  jobs_.candidates().suggest(schedule);
  allowance_.noteEarlierWinner();
  uncompiledWinner_ = schedule;
}

void StoreSynchronizer::noteCompiled(const std::string& schedule) {
  if (schedule == uncompiledWinner_) uncompiledWinner_.clear();
}

// The next run may be the challenger's, so the better of the two counts.
double StoreSynchronizer::savingPerRunNs() const {
  double ns = timings_.expectedNs(crossRun_.winner());
  if (const auto& comparison = crossRun_.comparison())
    ns = std::min(ns, timings_.expectedNs(comparison->challenger));
  return static_cast<double>(record_.shape().calls) *
         (timings_.originalNs() * timings_.timeScale() - ns);
}

std::optional<store::Entry> StoreSynchronizer::toEntry() const {
  const std::optional<protocol::ShapeDescription>& description = record_.description();
  const bool described = description && !description->refusal;
  if (!described && !crossRun_.handsOver()) return std::nullopt;
  const Phase phase = progress_.phase();
  const double searchNs = phase == Phase::Suspended ? 0 : static_cast<double>(record_.ageNs());
  const protocol::RegionDescriptor& region = record_.region();
  const VariantId winner = crossRun_.winner();
  store::Entry entry{.key = record_.key(),
                     .kernel = region.kernel,
                     .file = region.file,
                     .line = region.line,
                     .compiler = context_.compilerIdentity,
                     .description = described ? *description : protocol::ShapeDescription(),
                     .winner = variants_[winner].compiled,
                     .measurements = timings_.measurements(),
                     .settled =
                         phase == Phase::Settled && (winner == 0 || timings_.originalMeasured()),
                     .tunedNs = crossRun_.earlierSearchNs() + searchNs,
                     .request = record_.request(),
                     .described = described,
                     .savingNs = savingPerRunNs(),
                     .history = crossRun_.history()};
  // The next run takes the speed-up from the times of the original and the winner. Those may have
  // been measured far apart, so the original's is derived from their comparison.
  if (const auto speedup = variants_.tournament().speedup(winner); speedup && winner != 0)
    for (protocol::Measurement& measurement : entry.measurements)
      if (measurement.schedule == protocol::originalSchedule)
        measurement.medianNs = *speedup * variants_.medianNs(winner);
  store::forgetData(entry.request);
  for (const std::uint32_t input : entry.key.inputs)
    entry.sizeNames.emplace_back(region.inputNames[input]);
  if (const auto* measured = findMeasurement(entry.measurements, protocol::originalSchedule))
    entry.originalNs = measured->medianNs;
  if (const auto* measured = findMeasurement(entry.measurements, entry.winner.candidate.schedule))
    entry.winnerNs = measured->medianNs;
  return entry;
}

std::optional<store::Address> StoreSynchronizer::preloadAddress() const {
  if (crossRun_.winner() == 0 && !crossRun_.comparison()) return std::nullopt;
  if (!inStore_ || !record_.description() || record_.description()->refusal) return std::nullopt;
  // A first caller sets up one shape only. Sizes with several patterns of aliasing, or several
  // size classes, need the engine to restore all of them.
  const dispatch::Shape& shape = record_.shape();
  if (&shape != &shape.sizes->first || shape.next.load()) return std::nullopt;
  const store::Entry named{.key = record_.key(),
                           .description = {.guard = record_.contract().guard}};
  return store::Address{named.key.region, store::nameOf(named)};
}

bool StoreSynchronizer::takeChange(Occasion occasion) {
  if (crossRun_.handsOver()) {
    // A stored schedule must not be lost to a run that was too brief to compile it.
    if (!uncompiledWinner_.empty()) return false;
    inStore_ = true;
    return occasion == Occasion::Exit;
  }
  const Phase phase = progress_.phase();
  const bool hasResult = phase == Phase::Suspended || phase == Phase::Settled ||
                         variants_.incumbent() != 0 ||
                         variants_.tournament().countOf(tune::Standing::Lost) > 0;
  // Failed compiles end a search too, and the next run may have better luck.
  if (!hasResult || (jobs_.workerFailed() && variants_.incumbent() == 0)) return false;

  const Nanoseconds now = context_.host.now();
  const bool changed = savedRevision_ != progress_.revision();
  const bool due = occasion == Occasion::Exit
                       ? changed || jobs_.workerUsed()
                       : changed && (!progress_.isSearching() || now - lastSaved_ > saveIntervalNs);
  if (!due) return false;
  savedRevision_ = progress_.revision();
  inStore_ = true;
  lastSaved_ = now;
  return true;
}

} // namespace loopswap::engine
