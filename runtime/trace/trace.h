// Writes the trace that docs/formats.md describes, from which reports are made. Trace has a method
// for each type of record, and is the only code in the runtime that knows their fields. TraceFile
// takes the bytes, and keeps a slow reader from holding up the engine.
#pragma once

#include "protocol/messages.h"
#include "protocol/run_descriptor.h"
#include "runtime/trace/trace_file.h"

#include <nlohmann/json_fwd.hpp>

#include <functional>
#include <map>
#include <set>

namespace loopswap::trace {

struct Header {
  std::string release;
  std::uint32_t rank = 0;
  std::string cpu;
  std::string mode;
  bool fastMath = false;
  std::uint32_t threads = 1;
  std::string counterSource;
  std::vector<std::string> counterEvents;
  std::string counterNote;
};

struct ShapeId {
  std::uint32_t region = 0;
  std::uint32_t shape = 0;
  auto operator<=>(const ShapeId&) const = default;
};

struct ShapeFacts {
  std::vector<std::pair<std::string, std::int64_t>> sizes;
  std::vector<std::string> symbolic;
  std::uint64_t bytes = 0;
};

struct Compilation {
  std::int64_t start = 0;
  std::string schedule;
  std::string outcome;
  std::optional<std::uint32_t> variant;
  protocol::Remark reason;
  bool unknown = false; ///< As in `protocol::Refusal`.
};

struct SampleRow {
  std::uint32_t variant = 0;
  std::int64_t start = 0;
  std::uint64_t call = 0;
  double ns = 0;
  std::uint32_t thread = 0;
  std::vector<double> counts; ///< Empty if not counted.
};

struct Result {
  std::uint32_t variant = 0;
  std::uint64_t calls = 0;
  std::uint64_t samples = 0;
  double medianNs = 0;
  double lowNs = 0;
  double highNs = 0;
  std::string state;
  std::string source;
  /// Its misses are the hardware's if that is the source.
  protocol::Simulation measured;
  std::optional<double> speedup;
  /// Beside the hardware's.
  std::vector<protocol::LevelMisses> simulated;
  std::uint64_t declinedCalls = 0;
};

struct Summary {
  std::uint64_t calls = 0;
  std::uint32_t winner = 0;
  double runNs = 0;
  double savedNs = 0;
  double trialNs = 0;
  double blockedNs = 0;
  double workerNs = 0;
  double sharedNs = 0;
  double unwatchedNs = 0;
  double exitWorkerNs = 0;
};

/// Replaces %r, %p and %%.
std::string expandPath(const std::string& pattern, std::uint32_t rank, pid_t process);

/// Records are dropped until `open` succeeds, and after a write fails.
class Trace {
public:
  /// Times are given as `clock` reads them, and written relative to `origin`.
  Trace(std::function<std::int64_t()> clock, std::int64_t origin)
      : clock_(std::move(clock)), origin_(origin) {}

  /// Throws std::system_error.
  void open(const std::string& path, const Header& header);
  [[nodiscard]] bool isOpen() const { return static_cast<bool>(file_); }
  /// Waits for a slow reader only after `end`. Throws std::system_error, once.
  void flush();
  void close() { file_.close(); }

  /// `outerHash` is that of the region around it, if there is one.
  void region(std::uint32_t id, const protocol::RegionDescriptor& region, const std::string& hash,
              const std::string& outerHash = {}, protocol::RunLines runLines = {});
  void shape(ShapeId id, const ShapeFacts& facts, const protocol::ShapeDescription& description);
  void variant(ShapeId id, std::uint32_t variant, const protocol::CompiledVariant& compiled,
               const std::string& origin, std::size_t codeBytes, std::uintptr_t codeAddress = 0);
  void compile(ShapeId id, const Compilation& compilation);
  /// Only a shape's first refusals are written, and each schedule's only once.
  void refusal(ShapeId id, const protocol::Refusal& refusal);
  /// Later samples of a shape are written ever more rarely.
  void sample(ShapeId id, const SampleRow& sample);
  void result(ShapeId id, const Result& result);
  void missesByArray(ShapeId id, std::uint32_t variant,
                     const std::vector<protocol::ArrayMisses>& arrays);
  void verdict(ShapeId id, std::optional<std::uint32_t> variant, const protocol::Verdict& verdict);
  void swap(ShapeId id, std::uint64_t call, std::uint32_t from, std::uint32_t to,
            const std::string& reason);
  void phase(ShapeId id, std::uint64_t call, const std::string& phase, const std::string& reason);
  void summary(ShapeId id, const Summary& summary);
  void note(const std::string& level, const std::string& text, std::optional<ShapeId> id = {});
  void mark(const std::string& name);
  /// Later records all get the present time: the application's run is over.
  void stopClock() {
    clock_ = [time = clock_()] { return time; };
  }
  void end(double heldBackNs = 0);

private:
  struct SampleBuffer {
    std::uint64_t seen = 0;
    std::uint64_t kept = 0;
    std::map<std::uint32_t, std::vector<SampleRow>> byVariant;
  };

  void write(const char* type, std::optional<ShapeId> id, const nlohmann::ordered_json& fields);
  void writeSamples();
  void writeSamples(ShapeId id, const std::vector<SampleRow>& samples);

  std::function<std::int64_t()> clock_;
  std::int64_t origin_;
  TraceFile file_;
  bool ended_ = false;
  std::size_t counterColumns_ = 0;
  std::map<ShapeId, SampleBuffer> samples_;
  /// The hashes of the schedules whose refusals are written. A new worker reports them again.
  std::map<ShapeId, std::set<std::size_t>> refused_;
};

} // namespace loopswap::trace
