// Decides whether a challenger is faster than the incumbent. Every search in the project decides
// that here, with one significance test: the gain is estimated from the two sides' times
// (statistics.h), and it is compared with a threshold after a margin of standard errors. The
// searches differ only in where their samples come from, and in the rules that they name below:
//
//   Tournament          times the live calls of one run     liveRules
//   CrossRunSearch      takes one sample from each run      crossRunRules
//   tuner::DeepSearch   replays a captured call             the three replay rules
//
// The rest of this folder decides what is compared and when: search.h orders the schedules, and
// budget.h says what the run can afford. Nothing in the folder reads a clock or runs a variant, so
// all of it is tested on simulated times.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace loopswap::tune {

/// A gain, and how sure the test must be that the true gain lies beyond it. Gains are logarithms of
/// the incumbent's time over the challenger's, so 0.01 is about 1%.
struct Threshold {
  double gain = 0;
  double standardErrors = 0;
  /// This is divided by the smaller side's number of samples, and added to `standardErrors`.
  double extraWhileFew = 0;
};

struct ComparisonRules {
  /// The challenger wins as soon as its gain is surely above this.
  Threshold win;
  /// The challenger loses as soon as its gain is surely below this.
  Threshold lose;
  /// Nothing is decided before the challenger has this many samples.
  std::size_t minSamples = 1;
  /// The comparison ends when the challenger has this many.
  std::size_t maxSamples = 1;
  /// It then wins if its gain is surely above this, and otherwise loses.
  Threshold winAtEnd = win;
};

/// The application runs the winner, so a swap needs strong evidence of a gain of 1%. The test is
/// repeated as samples come in, and its early estimates of the noise are poor. It therefore asks
/// for more standard errors than a single test would need, and for more still while samples are
/// few.
inline constexpr Threshold provenGain{.gain = 0.01, .standardErrors = 3, .extraWhileFew = 5};
/// Trials cost the application time, so they end once a gain of 3% is out of reach. A wrong loss
/// only forgoes a gain, so it needs less evidence than a swap.
inline constexpr Threshold worthwhileGain{.gain = 0.03, .standardErrors = 2.2, .extraWhileFew = 3};

/// Live samples are plentiful. By the last one the noise is well known, and the final look is a
/// single test, so it needs only the usual two standard errors.
inline constexpr ComparisonRules liveRules{
    .win = provenGain,
    .lose = worthwhileGain,
    .maxSamples = 384,
    .winAtEnd = {.gain = provenGain.gain, .standardErrors = 2}};

/// Each sample takes a whole run of the program, so there can be only a few. They never tell the
/// noise well enough to relax the last test.
inline constexpr ComparisonRules crossRunRules{
    .win = provenGain, .lose = worthwhileGain, .maxSamples = 8};

/// Replay first ranks each new variant against the best so far. The ranking only chooses the
/// finalists, so a mistake is cheap, and the time is better spent on more variants.
inline constexpr ComparisonRules replayRankingRules{.win = {.standardErrors = 2.5},
                                                    .lose = {.standardErrors = 2.5},
                                                    .maxSamples = 16,
                                                    .winAtEnd = {}};

/// In replay's final, each finalist challenges the one with the best median, and leaves if it
/// loses. That cannot be undone, and several finalists are tested after every round, so it takes
/// strong evidence. No application pays for the samples, so even the smallest gain is pursued.
inline constexpr ComparisonRules replayFinalRules{.win = {.standardErrors = 4},
                                                  .lose = {.standardErrors = 4},
                                                  .minSamples = 8,
                                                  .maxSamples = 400};

/// Last, replay's best variant challenges the original. The original's time may be a single figure
/// from the application, which has no standard error, so a margin of 2% stands in for one. Later
/// runs repeat the comparison on live calls.
inline constexpr ComparisonRules replayWinnerRules{.win = {.gain = 0.0198026}}; // log(1.02)

/// A variant's first call has cold caches and pages, so it is no sample. In a call that is longer
/// than this, warming up is a small part, and even the first one counts.
inline constexpr double longestWarmUpNs = 20e6;

/// Which side of a comparison is the region's original code.
enum class Original : std::uint8_t { Neither, Incumbent, Challenger };

/// The samples so far, in nanoseconds per call.
struct Comparison {
  std::span<const double> incumbent;
  std::span<const double> challenger;
  /// As the challenger, the original needs no margin, since the program must never get slower. It
  /// wins any comparison that ends with it not behind.
  Original original = Original::Neither;
  /// What it costs to reach a variant. It is charged to the side that faces the original.
  double dispatchNs = 0;
  /// If so, a challenger with one sample loses only if it took twice the incumbent's time, since
  /// that one call may have been disturbed.
  bool samplesAreCheap = false;
};

enum class Finding : std::uint8_t { Undecided, ChallengerWins, ChallengerLoses };

struct Judgement {
  Finding finding = Finding::Undecided;
  /// The estimate of the challenger's gain, without the cost of dispatch. 0 if a side has no
  /// sample.
  double gain = 0;
};

/// The significance test. Call it again after each new sample or round, until it is decided.
Judgement judge(const Comparison& comparison, const ComparisonRules& rules);

/// For a comparison of a variant with the original that the end of a run cuts short: whether the
/// original wins it. The arguments are the variant's measured speed-ups over the original, in this
/// run and in the stored one before it. A few samples may mislead, so the variant stays if it was
/// ahead in either, or if this run did not compare the two.
bool originalWinsAtExit(std::optional<double> speedup, std::optional<double> storedSpeedup);

} // namespace loopswap::tune
