#include "runtime/engine/preload.h"
#include "runtime/engine/session.h"
#include "runtime/guard/check_guard.h"

#include <algorithm>

namespace loopswap::engine {
namespace {

constexpr Nanoseconds storeIntervalNs = 1'000'000'000;
/// With more ranks than this, several try the same candidates.
constexpr std::size_t maxShares = 16;
constexpr Nanoseconds firstReportNs = 100'000'000;

const protocol::Measurement* findIn(const std::vector<protocol::Measurement>& measurements,
                                    const std::string& schedule) {
  const auto found = std::ranges::find(measurements, schedule, &protocol::Measurement::schedule);
  return found == measurements.end() ? nullptr : &*found;
}

} // namespace

store::Key keyOf(const Context& context, const dispatch::Shape& shape) {
  const protocol::RegionDescriptor& region = shape.region->descriptor;
  const dispatch::Sizes& sizes = *shape.sizes;
  return {.region = store::hashText(region),
          .cpu = context.machine.cpu,
          .fastMath = shape.region->fastMath,
          .threads = context.config.threads,
          .inputs = {sizes.inputs.begin(), sizes.inputs.end()},
          .sizes = {sizes.values, sizes.values + sizes.inputs.size()}};
}

void Session::restoreVariants(const store::Entry& entry, const std::string& origin) {
  const auto add = [&](const protocol::CompiledVariant& compiled) -> VariantId {
    if (compiled.object.empty()) return 0;
    const VariantId id = variants_.add(compiled, origin).first;
    variants_[id].counted = true;
    search_.exclude(compiled.candidate.schedule);
    return id;
  };
  const bool relays = origin == "store" && context_.config.mode == Mode::Adapt && !entry.settled;
  const protocol::CompiledVariant& runner =
      relays ? tune::runnerOf(entry, context_.config.mode == Mode::Adapt) : entry.winner;
  if (auto* preloaded = static_cast<PreloadedWinner*>(shape_.preloaded);
      preloaded && preloaded->code)
    variants_.adopt(runner, preloaded->variant, std::move(preloaded->code));
  install(add(runner), &runner == &entry.winner ? origin : "trial");
  relay_.history.runs = entry.history.runs;
  if (!relays) return;
  inherit(entry);
  if (entry.history.challenger) crossRunDuel_ = {add(entry.winner), add(*entry.history.challenger)};
}

void Session::restore(const store::Entry& entry, const std::string& origin) {
  if (entry.request.inputs.size() != inputs_.size()) return;
  // This run's call may alias in another way than the one that the guard was made for.
  inputs_ = entry.request.inputs;
  describe(entry.description);
  if (phase_ == Phase::Closed) return;
  if (const std::string& caches = entry.request.options.caches; caches != context_.config.caches)
    context_.trace.note(
        "warning",
        place() + ": the stored predictions were made " +
            (caches.empty() ? "without LOOPSWAP_CACHES" : "with LOOPSWAP_CACHES=" + caches),
        id_);
  inherited_ = entry.measurements;
  inheritedTunedNs_ = entry.tunedNs;
  inStore_ = origin == "store";
  try {
    restoreVariants(entry, origin);
  } catch (const std::runtime_error& error) {
    context_.trace.note("warning", std::string("cannot link the stored winner: ") + error.what(),
                        id_);
    suggest(entry.winner.candidate.schedule, true);
    return;
  }
  search_.exclude(entry.winner.candidate.schedule);
  for (const protocol::Measurement& measurement : inherited_) {
    search_.exclude(measurement.schedule);
    const auto id = variants_.find(measurement.schedule);
    if (id && !measurement.missesFromHardware && !measurement.misses.empty())
      variants_[*id].simulation =
          protocol::Simulation{measurement.misses, measurement.sampledShare,
                               measurement.guessedShare, measurement.samplingErrors};
  }
  shape_.typicalNs = static_cast<Nanoseconds>(entry.winnerNs);
  enterPhase(entry.settled ? Phase::Settled : Phase::Resting, "its winner was known");
  changed_ = false;
}

bool Session::fits(const store::Entry& entry) const {
  const protocol::Guard& guard = entry.description.guard;
  return purpose_ == Purpose::Search &&
         dispatch::fitsFrame(guard, shape_.region->descriptor.inputCount) &&
         dispatch::checkGuard(guard, inputs_.data());
}

void Session::divide(std::size_t index, std::size_t count) {
  if (purpose_ != Purpose::Search) return;
  count = std::min(count, maxShares);
  peersSearching_ = count > 1;
  // A share that grows has candidates that nobody has tried.
  const bool grew = count < search_.shareCount();
  search_.divide(index % count, count);
  if (grew && workerUsed_) reopen("fewer ranks share the search");
}

bool Session::learn(const store::Entry& pooled, std::uint32_t rank) {
  if (untouched() && pooled.settled && fits(pooled)) restore(pooled, "peer");
  const std::optional<store::Entry> own = toEntry();
  if (!own || store::nameOf(*own) != store::nameOf(pooled)) return false;
  if (const auto place = std::ranges::find(pooled.ranks, rank); place != pooled.ranks.end())
    divide(place - pooled.ranks.begin(), pooled.ranks.size());
  peersSearching_ &= !pooled.settled;
  // What others have measured may lead the planner to new candidates for this rank.
  if (workerUsed_ && pooled.measurements.size() > measurements().size()) {
    search_.noteDropped();
    if (phase_ == Phase::Settled && !search_.over())
      enterPhase(Phase::Searching, "other ranks have results");
  }
  inherited_ = pooled.measurements;
  for (const protocol::Measurement& measurement : inherited_) search_.exclude(measurement.schedule);
  // The original need not be measured again.
  originalRecalled_ |= pooled.originalNs > 0;
  if (pooled.winnerNs <= 0) return true;
  try {
    const VariantId id =
        pooled.winner.object.empty() ? 0 : variants_.add(pooled.winner, "peer").first;
    variants_[id].counted = true;
    if (id != tournament_.incumbent()) search_.noteResult(true);
    crossRunDuel_.reset();
    install(id, "peer");
  } catch (const std::runtime_error& error) {
    context_.trace.note("warning", std::string("cannot link a peer's winner: ") + error.what(),
                        id_);
  }
  return true;
}

std::vector<protocol::Measurement> Session::measurements() const {
  std::vector<protocol::Measurement> all = variants_.measurements();
  for (protocol::Measurement& measurement : all) measurement.medianNs /= timeScale();
  for (const protocol::Measurement& measurement : inherited_)
    if (!findIn(all, measurement.schedule)) all.push_back(measurement);
  return all;
}

// The same sizes can take far more or less time with other data, or on a busier machine. Until the
// original is timed again, only the variant that was restored links this run to the earlier one.
double Session::timeScale() const {
  if (variants_.medianNs(0) > 0 || variants_.size() < 2 || variants_.medianNs(1) == 0) return 1;
  const protocol::Measurement* earlier = findIn(inherited_, variants_[1].schedule());
  return earlier && earlier->medianNs > 0 ? variants_.medianNs(1) / earlier->medianNs : 1;
}

/// Measured if possible, and otherwise predicted.
double Session::originalNs() const {
  if (variants_.medianNs(0) > 0) return variants_.medianNs(0);
  const protocol::Measurement* known = findIn(inherited_, protocol::originalSchedule);
  return known ? known->medianNs : variants_[0].compiled.candidate.predictedNs;
}

bool Session::originalMeasured() const {
  return variants_.medianNs(0) > 0 || findIn(inherited_, protocol::originalSchedule);
}

std::optional<double> Session::measuredSpeedup(VariantId id) const {
  if (const std::optional<double> inDuels = tournament_.speedup(id)) return inDuels;
  if (!originalMeasured() || variants_.medianNs(id) == 0) return std::nullopt;
  return originalNs() * timeScale() / variants_.medianNs(id);
}

bool Session::winnerHasNeverLed() const {
  const std::optional<double> speedup = tournament_.speedup(winner());
  if (winner() == 0 || !speedup || *speedup > 1) return false;
  const protocol::Measurement* own = findIn(inherited_, variants_[winner()].schedule());
  const protocol::Measurement* original = findIn(inherited_, protocol::originalSchedule);
  return !own || !original || own->medianNs >= original->medianNs;
}

double Session::concurrency() const {
  const auto threads = context_.callingThreads.find(shape_.region);
  if (threads == context_.callingThreads.end()) return 1;
  return static_cast<double>(
      std::min<std::size_t>(threads->second.mostAtOnce(), context_.machine.processors));
}

// The estimate is for a fast machine, and for a region with one shape. The measurement is of the
// quickest call. So either may be too low.
double Session::dispatchNs() const {
  // Fewer may all have been interrupted.
  constexpr std::uint32_t leastTimedAdmissions = 4;
  if (shape_.timedAdmissions < leastTimedAdmissions) return estimatedDispatchNs_;
  const auto admissionNs = static_cast<double>(shape_.admissionNs - context_.clockNs);
  return std::max(estimatedDispatchNs_, dispatch::variantCallNs + admissionNs);
}

// Tables are inspected only for a call in which a variant may run.
double Session::totalDispatchNs() const {
  const double uninspected = contract_.guard.readsMemory()
                                 ? std::max(0.0, variants_[0].calls() - variants_[0].roundCalls)
                                 : 0;
  return uninspected * dispatch::basicDispatchCostNs(contract_.guard, inputs_.size()) +
         (variants_.callsRun() - uninspected) * dispatchNs();
}

double Session::measuredSavingNs() const {
  if (!originalMeasured()) return 0;
  const double savedNs = variants_.savedNs([this](VariantId id) { return measuredSpeedup(id); });
  return (savedNs - totalDispatchNs()) / concurrency();
}

double Session::savingOverFirstNs() const {
  const double firstNs = variants_.size() > 1 ? variants_.medianNs(1) : 0;
  return variants_.savedNs([&](VariantId id) -> std::optional<double> {
    if (firstNs == 0 || variants_.medianNs(id) == 0) return std::nullopt;
    return firstNs / variants_.medianNs(id);
  });
}

double Session::savingNs() const {
  const auto timeOf = [&](VariantId id) {
    const protocol::Measurement* known = findIn(inherited_, variants_[id].schedule());
    if (variants_.medianNs(id) > 0) return variants_.medianNs(id);
    return known ? known->medianNs * timeScale() : variants_[id].compiled.candidate.predictedNs;
  };
  const double ns =
      std::min(timeOf(winner()), timeOf(crossRunDuel_ ? crossRunDuel_->challenger : winner()));
  return static_cast<double>(shape_.calls) * (originalNs() * timeScale() - ns);
}

std::optional<store::Address> Session::address() const {
  if (winner() == 0 && !crossRunDuel_) return std::nullopt;
  // Only a shape whose pointers alias in just one way can be set up by its first caller.
  if (!inStore_ || !description_ || description_->refusal || &shape_ != &shape_.sizes->first ||
      shape_.next.load())
    return std::nullopt;
  const store::Entry named{.key = keyOf(context_, shape_),
                           .description = {.guard = contract_.guard}};
  return store::Address{named.key.region, store::nameOf(named)};
}

std::optional<store::Entry> Session::toEntry() const {
  const bool described = description_ && !description_->refusal;
  if (purpose_ != Purpose::Search || !(described || relaying_)) return std::nullopt;
  const double tunedNs = phase_ == Phase::Resting ? 0 : double(context_.host.now() - started_);
  const protocol::RegionDescriptor& region = shape_.region->descriptor;
  store::Entry entry{.key = keyOf(context_, shape_),
                     .kernel = region.kernel,
                     .file = region.file,
                     .line = region.line,
                     .compiler = context_.compilerIdentity,
                     .description = described ? *description_ : protocol::ShapeDescription(),
                     .winner = variants_[winner()].compiled,
                     .measurements = measurements(),
                     .settled = phase_ == Phase::Settled && (winner() == 0 || originalMeasured()),
                     .tunedNs = inheritedTunedNs_ + tunedNs,
                     .described = described,
                     .savingNs = savingNs(),
                     .history = relay_.history};
  if (crossRunDuel_) entry.history.challenger = variants_[crossRunDuel_->challenger].compiled;
  // The next run learns the speed-up from these two times, which may be far apart.
  if (const std::optional<double> speedup = tournament_.speedup(winner()); speedup && winner() != 0)
    for (protocol::Measurement& measurement : entry.measurements)
      if (measurement.schedule == protocol::originalSchedule)
        measurement.medianNs = *speedup * variants_.medianNs(winner());
  entry.request = request();
  store::forgetData(entry.request);
  for (const std::uint32_t input : entry.key.inputs)
    entry.sizeNames.emplace_back(region.inputNames[input]);
  if (const auto* original = findIn(entry.measurements, protocol::originalSchedule))
    entry.originalNs = original->medianNs;
  if (const auto* winner = findIn(entry.measurements, entry.winner.candidate.schedule))
    entry.winnerNs = winner->medianNs;
  return entry;
}

bool Session::takeChange(bool exiting) {
  const Nanoseconds now = context_.host.now();
  // A stored schedule must not be lost to a run that was too brief to compile it.
  inStore_ |= relaying_ && provenSchedule_.empty();
  if (relaying_) return exiting && provenSchedule_.empty();
  const bool learned = phase_ == Phase::Resting || tournament_.incumbent() != 0 ||
                       phase_ == Phase::Settled || tournament_.countOf(tune::Standing::Lost) > 0;
  // Failed compiles end a search too, and the next run may have better luck.
  if (!learned || (workerFailed_ && tournament_.incumbent() == 0)) return false;
  const bool due = exiting ? changed_ || workerUsed_
                           : changed_ && (settled() || now - lastStored_ > storeIntervalNs);
  if (due) {
    changed_ = false;
    inStore_ = true;
    lastStored_ = now;
  }
  return due;
}

void Session::account(bool now) {
  totals_.blockedNs = static_cast<double>(shape_.blockedNs) + heldExitNs_;
  totals_.savedNs = measuredSavingNs();
  // A wait for a variant is set against what that saves, once this is known.
  const bool onPrediction = !originalMeasured() && tournament_.incumbent() != 0;
  double balanceNs =
      onPrediction ? savingOverFirstNs() : totals_.savedNs - totals_.blockedNs / concurrency();
  // Trials within a first call have a limit of their own.
  if (onPrediction && shape_.calls < 2) balanceNs = std::max(0.0, balanceNs);
  context_.budget.save(balanceNs - std::exchange(bookedNs_, balanceNs));

  const Nanoseconds time = context_.host.now();
  if (!context_.trace.isOpen() || (!now && time < nextReport_)) return;
  nextReport_ = time + std::max(firstReportNs, time - started_);
  for (VariantId id = 0; id < variants_.size(); ++id)
    context_.trace.result(id_, variants_.result(id));
  totals_.calls = shape_.calls;
  totals_.winner = tournament_.incumbent();
  totals_.runNs = heat();
  // Threads spend their times side by side.
  trace::Summary summary = totals_;
  for (double* ns : {&summary.runNs, &summary.trialNs, &summary.blockedNs}) *ns /= concurrency();
  context_.trace.summary(id_, summary);
}

void Session::traceShape() {
  if (!context_.trace.isOpen()) return;
  const protocol::RegionDescriptor& region = shape_.region->descriptor;
  trace::ShapeFacts facts;
  for (std::uint32_t input = 0; input < region.inputCount; ++input) {
    const protocol::InputRole role = region.inputRoles[input];
    if (std::ranges::count(shape_.sizes->inputs, input) > 0)
      facts.sizes.emplace_back(region.inputNames[input], static_cast<std::int64_t>(inputs_[input]));
    else if (role == protocol::InputRole::Size || role == protocol::InputRole::Bound)
      facts.symbolic.emplace_back(region.inputNames[input]);
  }
  std::vector<dispatch::Extent> extents;
  for (const protocol::ByteRange& range : contract_.guard.ranges)
    if (dispatch::Extent extent; dispatch::locate(range, inputs_.data(), extent))
      extents.push_back(extent);
  std::ranges::sort(extents, {}, &dispatch::Extent::begin);
  std::uint64_t covered = 0;
  for (const auto& [begin, end] : extents) {
    facts.bytes += std::max(end, covered) - std::max(begin, covered);
    covered = std::max(covered, end);
  }
  context_.trace.shape(id_, facts, description_.value_or(protocol::ShapeDescription{}));
  context_.trace.variant(id_, 0, variants_[0].compiled, "original", 0);
}

} // namespace loopswap::engine
