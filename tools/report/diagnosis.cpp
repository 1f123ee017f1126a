#include "tools/report/diagnosis.h"

#include "tools/report/nesting.h"
#include "tools/report/text_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace loopswap::report {
namespace {

/// A variant that seems this much faster than the original is worth a word.
constexpr double promisingSpeedUp = 1.1;
/// In a longer call, dispatch cannot outweigh such a gain.
constexpr double longestShortCallNs = 2000;

/// A loop counts as limited by memory if it fetches each line about once, at a rate that is usual
/// for one core, and a variant took about the same time.
constexpr double lineBytes = 64;
constexpr double mostFetchesOfALine = 1.25;
constexpr double leastStreamingBytesPerNs = 10;
constexpr double leastEqualSpeedUp = 0.85;

/// Half of what two FMA units do at 3 GHz. Vectors have at least as many lanes as AVX2 has doubles.
constexpr double leastPeakFlopsPerLaneNs = 6;
constexpr std::int64_t fewestLanes = 4;

constexpr const char* arithmeticLimitAdvice =
    "A core cannot compute much faster. Only fewer operations, or narrower types, would help.";
constexpr const char* idleProcessorAdvice =
    "Leave a processor idle, run `loopswap tune`, or raise `LOOPSWAP_BUDGET`.";
constexpr const char* tuneAdvice =
    "Run `loopswap tune`, run for longer, or raise `LOOPSWAP_BUDGET`.";

/// With this share of a nest's time in its inner regions, their reasons matter more than its own.
constexpr double leastShareOfInnerLoops = 0.8;

std::string adviceToSee(const TracedRegion& inner) {
  return fmt::format("See the loops inside it. The one at line {} takes longest.", inner.line);
}

struct Trials {
  std::int64_t count = 0;
  const TracedVariant* best = nullptr;
  double bestSpeedUp = 0;
};

Trials trialsOf(const TracedShape& shape) {
  Trials trials;
  for (const auto& [id, variant] : shape.variants) {
    const std::optional<double> speedUp = shape.speedUp(variant);
    if (id == 0 || !speedUp || variant.state == "banned") continue;
    ++trials.count;
    if (*speedUp > trials.bestSpeedUp) trials = {trials.count, &variant, *speedUp};
  }
  return trials;
}

bool searchHasEnded(const TracedShape& shape) {
  return !shape.phases.empty() &&
         (shape.phases.back().phase == "settled" || shape.phases.back().phase == "retired");
}

/// In operations per nanosecond, if the variant is near the limit.
std::optional<double> rateAtArithmeticLimit(const TracedShape& shape,
                                            const TracedVariant& variant) {
  std::int64_t lanes = fewestLanes;
  for (const auto& [id, other] : shape.variants) lanes = std::max(lanes, other.vectorWidth);
  const double ns = variant.medianNs.value_or(0);
  if (ns <= 0 || variant.isGuessed || shape.flops < leastPeakFlopsPerLaneNs * double(lanes) * ns)
    return std::nullopt;
  return shape.flops / ns;
}

Finding findingOfWinner(const TracedShape& shape) {
  std::string text = fmt::format("winner #{}", shape.winner);
  if (const auto factor = shape.speedUp(shape.variants.at(shape.winner)))
    text += fmt::format(", {} the original's speed", ratio(factor));
  const auto swap = std::find_if(shape.swaps.rbegin(), shape.swaps.rend(),
                                 [&](const TracedSwap& s) { return s.to == shape.winner; });
  if (swap != shape.swaps.rend()) {
    text += fmt::format(", swapped in at call {}", swap->call);
    if (swap->reason != "faster") text += fmt::format(" ({})", swap->reason);
  }
  if (!searchHasEnded(shape))
    return {0, text, "Nothing is needed, though `loopswap tune` may find a faster variant.",
            Remedy::Tune};
  if (const auto rate = rateAtArithmeticLimit(shape, shape.variants.at(shape.winner)))
    return {0, text,
            fmt::format("Nothing is needed: at {:.0f} GFLOP/s, a core cannot compute much faster.",
                        *rate)};
  return {0, text, "Nothing is needed."};
}

/// A variant was banned, or none got as far as running.
std::optional<Finding> findFailure(const TracedShape& shape) {
  for (const auto& [id, variant] : shape.variants)
    if (variant.state == "banned")
      return Finding{0, fmt::format("variant #{} was banned", id), "See the warning about it."};
  if (shape.variants.size() > 1 || shape.compiles.empty()) return std::nullopt;
  const TracedCompile& last = shape.compiles.back();
  if (last.reason.empty()) return std::nullopt;
  return Finding{last.line, fmt::format("{} was not compiled: {}", last.schedule, last.reason),
                 "`loopswap explain` lists the schedules that apply."};
}

Finding findingOfUntried(const TracedShape& shape, bool lackedProcessor) {
  if (shape.variants.size() == 1 && !shape.phases.empty() && shape.phases.back().phase == "waiting")
    return {0, shape.phases.back().reason, tuneAdvice, Remedy::Tune};
  if (shape.totals.calls == 1)
    return {0, "it was called only once, which left nothing to compare",
            "Run `loopswap tune`, which needs only one call.", Remedy::Tune};
  if (shape.variants.size() == 1 && lackedProcessor)
    return {0, "no variant was compiled, because no processor was idle for the compiler",
            idleProcessorAdvice, Remedy::Tune};
  return {0,
          shape.variants.size() > 1 ? "the run ended before a variant was timed"
                                    : "the run ended before a variant was compiled",
          tuneAdvice, Remedy::Tune};
}

/// A declined call runs the original, after the check that found its side exit.
std::optional<Finding> findSideExits(const TracedShape& shape) {
  double declined = 0, attempts = 0;
  for (const auto& [id, variant] : shape.variants)
    if (id != 0) {
      declined += double(variant.declinedCalls);
      attempts += double(variant.declinedCalls) + double(variant.calls);
    }
  if (3 * declined <= attempts) return std::nullopt;
  return Finding{
      0,
      fmt::format("{:.0f}% of the calls that tried a variant took a side exit",
                  100 * declined / attempts),
      "Move its calls that cannot be inlined, and any array of over 16 KiB, out of the loop."};
}

std::optional<Finding> findUnconfirmedGain(const TracedShape& shape, const Trials& trials) {
  if (trials.bestSpeedUp < promisingSpeedUp) return std::nullopt;
  const std::optional<double> callNs = shape.variants.at(0).medianNs;
  if (trials.best->state == "testing")
    return Finding{0, "the run ended before a variant's gain was significant", tuneAdvice,
                   Remedy::Tune};
  if (callNs && *callNs < longestShortCallNs)
    return Finding{0, fmt::format("calls of {} are too short to repay dispatch", duration(callNs)),
                   "Give each call more work, as by moving the loop around it into its function."};
  return Finding{0, "a variant's gain did not stand out from noise and dispatch",
                 "Run `loopswap tune`, which times more calls.", Remedy::Tune};
}

std::optional<Finding> findMemoryLimit(const TracedShape& shape, const Trials& trials) {
  const TracedVariant& original = shape.variants.at(0);
  const double bytes = lineBytes * missesAt(original.predicted, "L2").value_or(0);
  const double callNs = original.medianNs.value_or(0);
  if (original.isGuessed || trials.bestSpeedUp < leastEqualSpeedUp || callNs <= 0 ||
      bytes > mostFetchesOfALine * shape.bytes || bytes < leastStreamingBytesPerNs * callNs)
    return std::nullopt;
  return Finding{
      0,
      fmt::format("it waits for memory, moving {:.3g} MB a call at {:.0f} GB/s", bytes / 1e6,
                  bytes / callNs),
      "Memory is not much faster than that. To move less data, merge loops over the same arrays."};
}

Finding findCauseOfNoGain(const TracedShape& shape, const Trials& trials, bool lackedProcessor) {
  const TracedVariant& original = shape.variants.at(0);
  if (const auto found = findSideExits(shape)) return *found;
  if (const auto found = findUnconfirmedGain(shape, trials)) return *found;
  if (const auto found = mainObstacle(shape.remarks, original)) return *found;
  if (const auto found = findMemoryLimit(shape, trials)) return *found;
  if (const auto rate = rateAtArithmeticLimit(shape, original))
    return {0, fmt::format("it already computes at {:.0f} GFLOP/s", *rate), arithmeticLimitAdvice};
  if (accessesIndirectly(original))
    return {0, "it takes addresses from its data",
            "Keep the data in the order of its use, so that the loop needs no index array."};
  if (!searchHasEnded(shape) && lackedProcessor)
    return {0, "its search was held back, because no processor was idle", idleProcessorAdvice,
            Remedy::Tune};
  if (!searchHasEnded(shape))
    return {0, "no variant was faster before the run ended", tuneAdvice, Remedy::Tune};
  return {0, "the search found nothing faster than the compiler's code",
          "Leave it, or let `loopswap tune` search more widely."};
}

std::string evidenceOf(const TracedShape& shape, const Trials& trials) {
  const std::string speed = ratio(trials.bestSpeedUp);
  if (trials.count == 1) return "its only variant ran at " + speed;
  if (trials.count > 1)
    return fmt::format("the best of {} variants ran at {}", trials.count, speed);
  const std::string& ending = shape.phases.back().reason;
  if (ending == "its winner was known") return "no variant was faster in earlier runs";
  return ending == "no candidates are left" ? "no variant was worth trying" : ending;
}

} // namespace

Outcome outcomeOf(const TracedShape& shape) {
  if (shape.refusal) return Outcome::Refused;
  if (shape.winner != 0) return Outcome::Won;
  return searchHasEnded(shape) || trialsOf(shape).count > 0 ? Outcome::NoGain : Outcome::NotTried;
}

const char* keyOf(Outcome outcome) {
  return std::array{"outside_loops", "no_region", "refused", "not_tried", "no_gain", "won"}.at(
      static_cast<std::size_t>(outcome));
}

const char* wordsFor(Outcome outcome) {
  return std::array{"outside any loop", "in loops that are no region", "refused",
                    "not yet tried",    "tried without gain",          "sped up"}
      .at(static_cast<std::size_t>(outcome));
}

std::string reasonWithLine(const Finding& finding) {
  if (finding.outcome == Outcome::Won || finding.line <= 0) return finding.reason;
  return fmt::format("line {}: {}", finding.line, finding.reason);
}

void Diagnoser::Relatives::add(const TracedRegion& region, const TracedShape& shape) {
  if (shape.winner != 0) withWinner = &region;
  totalNs += shape.totals.timeNs();
  if (shape.totals.timeNs() <= longestNs) return;
  longest = &region;
  longestNs = shape.totals.timeNs();
}

Diagnoser::Diagnoser(const TracedRun& trace) : trace_(trace), mode_(trace.processes.front().mode) {
  const Totals totals = trace.totals();
  lackedProcessor_ = totals.sharedNs > totals.workerDuringRunNs() / 3 ||
                     trace.sumOf(&TracedProcess::heldBackNs) > trace.runNs() / 3;
  const Nesting nesting(trace);
  for (const auto& [regionId, region] : trace.regions)
    for (const auto& [shapeId, shape] : region.shapes) {
      // The nests still run beside such a run, even if some of its shapes have a winner.
      if (!region.hash.empty() && !nesting.isBesideItsNests(region))
        byHash_[region.hash].add(region, shape);
      if (!region.outerHash.empty()) byOuterHash_[region.outerHash].add(region, shape);
    }
}

Finding Diagnoser::diagnose(const TracedRegion& region, const TracedShape& shape) const {
  Finding finding = find(region, shape);
  if (finding.line <= 0) finding.line = region.line;
  finding.outcome = outcomeOf(shape);
  if (const TracedRegion* inner = innerLoopThatMatters(region);
      inner && finding.remedy == Remedy::None)
    finding.advice = adviceToSee(*inner);
  return finding;
}

Finding Diagnoser::diagnose(const SourceLoop& loop) const {
  if (loop.isBesideItsNests && loop.winnerCount() == 0 && mode_ != "stress")
    return {loop.line(),
            "this is the time of trying these loops as one, which has brought no gain so far",
            "Nothing is needed: each of the loops also has a row of its own."};
  if (!loop.shapes.empty()) {
    const TracedShape& longest = *loop.shapes.front().shape;
    if (loop.place == nullptr || loop.place->untimedNs < loop.totals.timeNs() / 2)
      return diagnose(loop.region(), longest);
  }
  Finding finding = findingOfPlace(*loop.place, trace_);
  finding.outcome = outcomeOf(*loop.place);
  return finding;
}

Finding Diagnoser::find(const TracedRegion& region, const TracedShape& shape) const {
  if (shape.refusal) return findingOfRefusal(*shape.refusal);
  const SampledPlace* place = trace_.placeOf(region);
  // Memory has to be touched for a first time, so that is no fault of a single call.
  const std::optional<Finding> faults =
      place && shape.totals.calls > 1 ? findPageFaults(*place, trace_) : std::nullopt;
  if (shape.winner != 0) {
    const Finding won = findingOfWinner(shape);
    return faults
               ? Finding{0, won.reason + ", but " + faults->reason, faults->advice, faults->remedy}
               : won;
  }
  if (mode_ == "stress") {
    const auto ran = std::ranges::count_if(shape.variants, [](const auto& entry) {
      return entry.first != 0 && entry.second.calls > 0;
    });
    return {0, "stress mode picks no winner; " + counted(ran, "variant") + " ran",
            "Compare the program's output with that of a plain build."};
  }
  if (faults) return *faults;
  if (const auto found = findInNest(region)) return *found;
  if (const auto found = findFailure(shape)) return *found;
  if (mode_ == "frozen")
    return {0, "the store had no winner for it, and frozen mode does not search",
            "Run `loopswap tune` first.", Remedy::Tune};
  if (outcomeOf(shape) == Outcome::NotTried) return findingOfUntried(shape, lackedProcessor_);
  const Trials trials = trialsOf(shape);
  Finding finding = findCauseOfNoGain(shape, trials, lackedProcessor_);
  finding.reason += " (" + evidenceOf(shape, trials) + ")";
  return finding;
}

const TracedRegion* Diagnoser::innerLoopThatMatters(const TracedRegion& region) const {
  const auto own = byHash_.find(region.hash), inner = byOuterHash_.find(region.hash);
  if (own == byHash_.end() || inner == byOuterHash_.end() || own->second.withWinner != nullptr ||
      inner->second.totalNs < leastShareOfInnerLoops * own->second.totalNs)
    return nullptr;
  return inner->second.longest;
}

bool Diagnoser::defersToOthers(const SourceLoop& loop) const {
  if (loop.shapes.empty()) return false;
  if (loop.isRun()) return loop.isBesideItsNests && loop.winnerCount() == 0;
  const auto outer = byHash_.find(loop.region().outerHash);
  return (outer != byHash_.end() && outer->second.withWinner != nullptr) ||
         innerLoopThatMatters(loop.region()) != nullptr;
}

std::optional<Finding> Diagnoser::findInNest(const TracedRegion& region) const {
  if (const auto outer = byHash_.find(region.outerHash);
      outer != byHash_.end() && outer->second.withWinner != nullptr)
    return Finding{outer->second.withWinner->line,
                   outer->second.withWinner->run ? "the run of loops around it has a winner"
                                                 : "the loop around it has a winner",
                   "Nothing is needed."};
  if (const auto inner = byOuterHash_.find(region.hash); inner != byOuterHash_.end() &&
                                                         inner->second.withWinner != nullptr &&
                                                         inner->second.longest != nullptr)
    return Finding{0, "loops inside it have winners instead", adviceToSee(*inner->second.longest)};
  return std::nullopt;
}

} // namespace loopswap::report
