// What the runtime asks of the worker and what it gets back. This folder is all that the compiler
// and the runtime share, so it holds plain data and no code of either. A shape is described once,
// and then has schedules proposed, compiled and simulated; wire.h wraps these as jobs and replies.
// embedded_region.h is what the plugin leaves in a program, and guard.h what a variant relies on.
#pragma once

#include "protocol/embedded_region.h"
#include "protocol/guard.h"

#include <optional>
#include <string>
#include <vector>

namespace loopswap::protocol {

/// The schedule of the region as the user's compiler built it. It can be predicted and simulated.
/// Compiled, it gives the region in its own order with its sizes folded.
inline constexpr const char* originalSchedule = "original";

struct ShapeOptions {
  bool fastMath = false;
  std::uint32_t threads = 1;
  /// Propose a varied set of legal schedules, profitable or not.
  bool stress = false;
  /// Replaces this machine's cache geometry in the model; empty for none.
  std::string caches;
  /// If `sourceFile` is not empty, objects get a line table that names it and the kernel.
  std::string kernel;
  std::string sourceFile;
  /// The guard admits only calls whose loops are about as long as in this one, since others would
  /// want another schedule.
  bool limitsTripCounts = false;
  /// The user's compiler put some of the original in vectors.
  bool originalHasVectors = false;
  /// Times on this machine have been this many times their estimates, so new ones are multiplied.
  double correction = 1;
};

struct ShapeRequest {
  std::vector<std::uint8_t> bitcode;
  /// Size inputs are folded. The runtime may turn a Size into a Bound to keep it a parameter.
  std::vector<InputRole> roles;
  /// The inputs of one real call.
  std::vector<Word> inputs;
  ShapeOptions options;
};

struct LevelMisses {
  std::string level; ///< "L1", "L2", "L3" or "TLB".
  double misses = 0; ///< Per call.
};

struct LineMisses {
  std::uint32_t line = 0;
  std::vector<LevelMisses> levels;
};

/// What a counter is predicted to count in one call. Real caches miss more than the simulator's
/// when they are nearly full, and the application may evict the data between two calls.
struct HardwareMisses {
  std::string level;
  double warm = 0; ///< Right after another call.
  double cold = 0; ///< With none of the data cached.
};

struct Candidate {
  std::string schedule;
  std::uint32_t vectorWidth = 1;
  /// The loops around the busiest statement, outermost first: "i k j".
  std::string loopOrder;
  double predictedNs = 0;
  std::vector<LevelMisses> predictedMisses;
  std::vector<LineMisses> predictedMissesByLine;
  /// Data decides trip counts or addresses, so the predictions rest on guesses. They still rank the
  /// candidates of a shape, but may be far from any measurement.
  bool isGuessed = false;
  /// The factor of `ShapeOptions` that `predictedNs` includes.
  double correction = 1;
  /// Only of the original and of compiled variants.
  std::vector<HardwareMisses> predictedOnHardware;
};

/// Something that was left as it is, and why.
struct Remark {
  std::uint32_t line = 0;
  std::string text;
};

/// Memory of the application's that starts `offset` bytes after the pointer in an input.
struct DataRange {
  std::uint32_t input = 0;
  std::int64_t offset = 0;
  std::uint64_t bytes = 0;
};

/// As much of the start of a DataRange as could be read.
struct DataCopy {
  std::uint32_t input = 0;
  std::int64_t offset = 0;
  std::vector<std::uint8_t> bytes;
};

/// For one job.
inline constexpr std::uint64_t mostCopiedBytes = 4U << 20;

struct ShapeDescription {
  /// Why no variant can run this call. Then only `guard` may mean anything: it tells the calls
  /// that are refused for the same reason.
  std::optional<Remark> refusal;
  Guard guard;
  /// If above 0, the outer loop is this many steps of equal work, and running them in consecutive
  /// ranges, each with any variant, is one call. Otherwise variants ignore the range.
  std::int64_t stepCount = 0;
  double flops = 0;
  Candidate original;
  /// The original's estimate assumes the vectors that a compiler usually finds. This is the one
  /// without any, or 0.
  double scalarNs = 0;
  std::string originalLoops; ///< As C-like text.
  std::vector<Remark> remarks;
  /// The data that decides addresses and trip counts. A job to simulate brings copies of it.
  std::vector<DataRange> indexData;
  /// Why a call would not do the same on copies of the guard's ranges; empty if it would.
  std::string whyNotCopyable;
};

/// What is known of a schedule that ran.
struct Measurement {
  std::string schedule;
  double medianNs = 0;
  std::vector<LevelMisses> misses;
  bool missesFromHardware = false;
  /// Of hardware counts: the levels that are known to include prefetched lines.
  std::vector<std::string> levelsWithPrefetches;
  /// Of simulated ones, as in `Simulation`.
  double sampledShare = 1;
  double guessedShare = 0;
  std::vector<LevelMisses> samplingErrors;
  /// The simulator's figures, if `misses` are from hardware.
  std::vector<LevelMisses> simulatedMisses;
};

/// What the comparison of one measurement with its prediction showed, and what was done about it.
struct Verdict {
  std::string schedule;
  std::string level;
  std::string finding;
  std::string response;
};

/// A schedule that the planner considered and left out.
struct Refusal {
  std::string schedule;
  Remark reason;
  /// The analysis gave up, so the schedule may well be legal.
  bool unknown = false;
};

/// How far the planner looks before it ends the search.
enum class SearchDepth : std::uint8_t {
  Live,       ///< It ends at a schedule whose likely neighbours are all slower.
  Exhaustive, ///< It then tries that schedule's other neighbours, and goes on from the next best.
};

/// The answer to the measurements so far: untried candidates, best first, replacing any earlier
/// ranking.
struct Proposal {
  std::vector<Candidate> candidates;
  /// These two hold only what no earlier proposal has reported.
  std::vector<Verdict> verdicts;
  std::vector<Refusal> refusals;
  /// Asking again may give more, even with no new measurement. Otherwise a proposal with no
  /// candidate ends the search.
  bool incomplete = false;
};

struct CompiledVariant {
  Candidate candidate;
  std::vector<std::uint8_t> object; ///< Relocatable ELF; equal bytes mean the same variant.
  std::uint64_t scratchBytes = 0;
  std::uint64_t threadScratchBytes = 0;
  std::string loops; ///< As C-like text.
};

/// The misses of one array on one source line.
struct ArrayMisses {
  std::uint32_t line = 0;
  std::string array;
  std::vector<LevelMisses> predicted;
  std::vector<LevelMisses> simulated;
};

struct Simulation {
  std::vector<LevelMisses> misses;
  /// The share of accesses that were simulated; the rest is extrapolated.
  double sampledShare = 1;
  /// The share whose addresses were guessed, for want of the data that decides them.
  double guessedShare = 0;
  /// The standard error of each level that has one.
  std::vector<LevelMisses> samplingErrors;
  /// In the order of lines, and then of names.
  std::vector<ArrayMisses> byArray;
};

} // namespace loopswap::protocol
