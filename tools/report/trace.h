// Reports turn the traces of a run into text, JSON, CSV, HTML or a Perfetto timeline.
//
// This header is the model between reading and writing: plain data, in which a run has regions, a
// region has shapes, and a shape has variants. `RecordReader` fills it from one process's records,
// `TraceMerger` joins the processes, and each writer only reads it. A trace may be cut short,
// damaged or from another release, so these types are separate from the runtime's, and a bad record
// costs a warning rather than the report. Nothing here links LLVM. docs/formats.md describes the
// file.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

namespace loopswap::report {

using Id = std::int64_t;

struct TracedMisses {
  std::string level;
  double misses = 0;
};
using Misses = std::vector<TracedMisses>;

struct TracedArray {
  std::int64_t line = 0;
  std::string array;
  Misses predicted;
  Misses simulated;
};

struct TracedSample {
  double at = 0;
  double ns = 0;
  std::int64_t call = 0;
  std::int32_t thread = 0;
  std::uint32_t process = 0;
  /// One for each of the process's events; NaN where it was not counted.
  std::vector<double> counts;
};

struct TracedVerdict {
  std::string level;
  std::string finding;
  std::string response;
};

/// Where a variant was in the memory of its process, and since when.
struct TracedCode {
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
  double at = 0;
};

struct TracedVariant {
  std::string schedule;
  std::int64_t vectorWidth = 1;
  std::string loopOrder;
  std::string loops;
  std::string origin;
  double predictedNs = 0;
  bool isGuessed = false; ///< Data decides its trip counts or addresses.
  Misses predicted;
  std::map<std::int64_t, Misses> predictedByLine;
  /// For real caches: right after another call, and with nothing cached.
  Misses predictedWarm;
  Misses predictedCold;

  std::int64_t calls = 0;
  std::int64_t timedCalls = 0;
  std::int64_t declinedCalls = 0; ///< Left to the original for a side exit, and not in `calls`.
  std::optional<double> medianNs;
  std::optional<double> speedup; ///< From paired calls. Older traces have only the medians.
  std::optional<double> lowNs;
  std::optional<double> highNs;
  std::string state = "untried";
  std::string source = "unavailable";
  Misses measured;
  Misses simulated; ///< Beside those that the hardware measured.
  std::vector<TracedArray> arrays;
  std::optional<double> sampledShare;
  /// Of the simulated accesses, those whose addresses only the data knows.
  std::optional<double> guessedShare;
  std::vector<TracedVerdict> verdicts;
  std::vector<TracedSample> samples;
  TracedCode code;
};

/// When, and in which of the trace's processes.
struct Moment {
  double at = 0;
  std::uint32_t process = 0;
};

struct TracedCompile {
  Moment start;
  double ns = 0;
  std::string schedule;
  std::string outcome;
  std::optional<Id> variant;
  std::string reason;
  std::int64_t line = 0;
  bool unknown = false; ///< As in TracedRefusal.
};

/// A schedule that the planner considered and left out.
struct TracedRefusal {
  std::string schedule;
  std::string reason;
  std::int64_t line = 0;
  /// The analysis gave up, so the schedule may well be legal.
  bool unknown = false;

  bool operator==(const TracedRefusal&) const = default;
};

struct TracedSwap {
  Moment when;
  std::int64_t call = 0;
  Id from = 0;
  Id to = 0;
  std::string reason;
};

struct TracedPhase {
  Moment when;
  std::int64_t call = 0;
  std::string phase;
  std::string reason;
};

struct TracedRemark {
  std::int64_t line = 0;
  std::string text;
};

struct Size {
  std::string name;
  std::int64_t value = 0;
};

struct Totals {
  std::int64_t calls = 0;
  double runNs = 0;
  double savedNs = 0;
  double trialNs = 0;
  double blockedNs = 0;
  double workerNs = 0;
  double sharedNs = 0; ///< The part of `workerNs` that was taken from the application.
  /// An estimate of the time that `runNs` lacks, as while its region was backed off.
  double unwatchedNs = 0;
  double exitWorkerNs = 0; ///< The part of `workerNs` that came after the program's end.

  [[nodiscard]] double workerDuringRunNs() const { return workerNs - exitWorkerNs; }
  [[nodiscard]] double timeNs() const { return runNs + unwatchedNs; }
  [[nodiscard]] bool isEstimate() const { return unwatchedNs > 0.1 * timeNs(); }
  [[nodiscard]] double netSavedNs() const { return savedNs - blockedNs - sharedNs; }
  Totals& operator+=(const Totals& other);
};

/// Of a size, such as `n.2` beside an `n` of the same value. Only people are spared them.
enum class Copies : std::uint8_t { Shown, Hidden };

struct TracedShape {
  std::vector<Size> sizes;
  std::vector<std::string> symbolic;
  std::int64_t aliases = 0;
  double flops = 0;
  double bytes = 0;
  std::vector<TracedRemark> remarks;
  std::optional<TracedRemark> refusal;

  /// Always holds the original, under 0, and the winner.
  std::map<Id, TracedVariant> variants;
  Id winner = 0;
  Totals totals;
  std::vector<TracedCompile> compiles;
  std::vector<TracedRefusal> refusedSchedules;
  std::vector<TracedSwap> swaps;
  std::vector<TracedPhase> phases;

  /// "n=400 m=410". Equal for the same shape in two processes.
  [[nodiscard]] std::string label(Copies copies = Copies::Shown) const;
  /// The original's median time over this variant's, if both were timed.
  [[nodiscard]] std::optional<double> speedUp(const TracedVariant& variant) const;
  /// Variants ran from the first call on, so there was nothing to measure a saving against.
  [[nodiscard]] bool lacksBaseline() const;
};

/// "matmul.c:6"
std::string locationOf(const std::string& file, std::int64_t line);

/// A loop that is a region, one that is none, the code of a function outside its loops, or a run.
enum class PlaceKind : std::uint8_t { Region, Loop, Function, Run };
inline constexpr std::array<std::string_view, 4> placeKindNames{"region", "loop", "function",
                                                                "run"};

/// The `kernel` of the place where threads wait for each other.
inline constexpr const char* openMpRuntime = "the OpenMP runtime";

/// Where the profiler of `loopswap run` found the program.
struct SampledPlace {
  PlaceKind kind = PlaceKind::Function;
  std::string kernel;
  std::string file; ///< Empty for a function in which the plugin saw no loop.
  std::int64_t line = 0;
  TracedRemark reason; ///< Why a loop is no region. It continues "The loop ...".
  double ns = 0;
  double systemNs = 0; ///< The part that was spent in the operating system.
  std::string callee;  ///< The one that took the most of its time, if any did.
  double calleeNs = 0;
  /// The part that no shape's totals include.
  double untimedNs = 0;

  /// Copies of one loop may be in several kernels.
  using Key = std::tuple<PlaceKind, std::string, std::int64_t>;
  [[nodiscard]] Key key() const { return {kind, file.empty() ? kernel : file, line}; }
};

struct LineRange {
  std::int64_t first = 0;
  std::int64_t last = 0;
};

/// No real nest is deeper, and it bounds the search in a damaged trace.
inline constexpr int deepestNest = 64;

struct TracedRegion {
  std::string kernel;
  std::string file;
  std::int64_t line = 0;
  std::int64_t depth = 0;
  std::string hash;
  std::string outerHash; ///< Of the region whose original holds this one, or empty.
  /// Set for a run of nests. Its `line` is that of its first nest.
  std::optional<LineRange> run;
  std::map<Id, TracedShape> shapes;

  /// "step.c:6", or for a run "step.c:6-21".
  [[nodiscard]] std::string location() const;
  [[nodiscard]] SampledPlace::Key placeKey() const;
};

struct TracedNote {
  Moment when;
  std::string level; ///< "info", "warning", or "mark" for a phase that the application named.
  std::string text;
};

struct TracedProcess {
  std::int64_t pid = 0;
  std::int64_t rank = 0;
  std::string host;
  std::vector<std::string> command;
  std::int64_t startUnixNs = 0;
  std::string cpu;
  std::string mode;
  std::string fp;
  std::int64_t threads = 1;
  std::string counterSource = "unavailable";
  std::string counterNote;
  std::vector<std::string> events;
  /// The time of its last record.
  double runNs = 0;
  bool exitedInOrder = false;
  /// The time that one of the profiler's samples stands for, or 0 without a profile.
  double samplePeriodNs = 0;
  std::string profileNote; ///< Why the profiler could not run.
  /// How long it waited for a processor, by the profile. The times of loops leave that out.
  double preemptedNs = 0;
  /// How long the worker's jobs waited because no processor was idle.
  double heldBackNs = 0;
};

struct ShapeOfRegion {
  const TracedRegion* region = nullptr;
  const TracedShape* shape = nullptr;
  Id regionId = 0;
  Id shapeId = 0;
};

struct TracedRun {
  std::vector<TracedProcess> processes;
  std::map<Id, TracedRegion> regions;
  std::map<SampledPlace::Key, SampledPlace> places;
  std::vector<TracedNote> notes;
  /// What is wrong with the files themselves.
  std::vector<std::string> warnings;

  [[nodiscard]] Totals totals() const;
  /// The profiler's figures for the region's loop, or null.
  [[nodiscard]] const SampledPlace* placeOf(const TracedRegion& region) const;
  /// Whether this much of a place's time is enough samples to say anything about.
  [[nodiscard]] bool isWellSampled(double ns) const;
  /// What the model says was saved by the shapes that lack a baseline; nothing if it cannot say.
  [[nodiscard]] std::optional<double> predictedSavedNs() const;
  [[nodiscard]] bool lacksBaseline() const;
  /// Net of tuning, and with the predicted part. Nothing if that part is needed but not known.
  [[nodiscard]] std::optional<double> savedNs() const;
  /// Of the whole program, over a run on its original code. Nothing in stress mode.
  [[nodiscard]] std::optional<double> speedUp() const;
  /// Summed over the processes, like the totals.
  [[nodiscard]] double runNs() const { return sumOf(&TracedProcess::runNs); }
  [[nodiscard]] double sumOf(double TracedProcess::* time) const;
  /// The one that took the most time comes first.
  [[nodiscard]] std::vector<ShapeOfRegion> shapesByTime() const;
};

std::optional<double> missesAt(const Misses& misses, const std::string& level);
/// Each level that has a prediction or a measurement, in the order of the trace.
std::vector<std::string> levelsOf(const TracedVariant& variant);
std::vector<std::string> levelsOf(const TracedShape& shape);
/// What `measured` is to be compared with. Hardware and the simulator have a prediction each.
std::optional<double> predictedAt(const TracedVariant& variant, const std::string& level);

} // namespace loopswap::report
