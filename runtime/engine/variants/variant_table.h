// Where variants are linked. The VariantTable of a shape turns each object from the worker, the
// store or another rank into code that callers can run, merges objects that are the same, and
// withdraws the code of losers. It keeps a record of each variant, and the tournament in which they
// stand. Variant 0 is the original. In verify mode, the Verifier holds each new variant back until
// it has given the original's results.
#pragma once

#include "runtime/engine/shape/shape_record.h"
#include "runtime/tune/tournament.h"

#include <algorithm>

namespace loopswap::engine {

using tune::VariantId;

/// Where a variant's schedule came from.
enum class Origin : std::uint8_t { Search, Pinned, Store, Peer };
/// The spelling in the trace.
const char* nameOf(Origin origin);

/// The mean time of a call. A median would miss that some calls do far more work.
class MeanTime {
public:
  /// `share` of a call took `ns`, and stands for `weight` such pieces.
  void add(double ns, double share, double weight) {
    ns_ += weight * ns;
    calls_ += weight * share;
  }
  [[nodiscard]] double nsOr(double unknown) const { return calls_ > 0 ? ns_ / calls_ : unknown; }

private:
  double ns_ = 0;
  double calls_ = 0;
};

struct VariantRecord {
  dispatch::Variant* variant = nullptr;
  protocol::CompiledVariant compiled;
  std::uint64_t objectHash = 0;
  /// Other schedules that gave the same object.
  std::vector<std::string> synonyms;
  /// How many pieces of calls it ran, and how many whole calls those add up to.
  std::uint64_t pieces = 0;
  double pieceCalls = 0;
  double roundCalls = 0; ///< The calls that it ran in rounds.
  MeanTime allCalls;
  /// Short calls that were timed one after another. A lone one seems up to 0.3 µs longer, since the
  /// code that times it is not in the cache.
  MeanTime batchedCalls;
  std::vector<dispatch::Counts> recentCounts;
  std::optional<protocol::Simulation> simulation;
  bool simulationAsked = false;
  /// Its first comparison has been counted as a result of the search.
  bool counted = false;

  [[nodiscard]] const std::string& schedule() const { return compiled.candidate.schedule; }
  [[nodiscard]] double predictedNs() const { return compiled.candidate.predictedNs; }
  [[nodiscard]] double calls() const { return static_cast<double>(variant->calls) + pieceCalls; }
  [[nodiscard]] double spentNs() const {
    // A greater difference means that the calls have grown since the rounds.
    constexpr double mostTimingNs = 1000;
    const double ns = allCalls.nsOr(0);
    return calls() * std::clamp(batchedCalls.nsOr(ns), ns - mostTimingNs, ns);
  }
};

class VariantTable {
public:
  VariantTable(Context& context, const ShapeRecord& record);

  /// Takes the original's prediction and loops from the shape's new description.
  void describeOriginal();

  struct Added {
    VariantId id;
    bool isNew; ///< Otherwise a variant with the same object was there already.
  };
  /// Links a variant. Throws std::runtime_error.
  Added add(protocol::CompiledVariant compiled, Origin origin);
  /// Links a variant that was already compared in an earlier run or on another rank. One without an
  /// object is the original. Throws std::runtime_error.
  VariantId addCompared(const protocol::CompiledVariant& compiled, Origin origin);
  /// Lists a preloaded variant, which is already linked, as the first.
  void adopt(protocol::CompiledVariant compiled, dispatch::Variant& variant,
             std::unique_ptr<jit::Code> code);
  /// Links verify mode's reference, which is not listed. Throws std::runtime_error.
  dispatch::Variant& linkReference(const protocol::CompiledVariant& compiled);
  /// No call starts the variant after this, and its code is freed once none is inside it.
  void withdraw(VariantId id);

  VariantRecord& operator[](VariantId id) { return records_.at(id); }
  const VariantRecord& operator[](VariantId id) const { return records_.at(id); }
  [[nodiscard]] VariantId size() const { return records_.size(); }
  /// Whether there is anything but the original.
  [[nodiscard]] bool hasVariants() const { return size() > 1; }
  [[nodiscard]] std::optional<VariantId> find(const std::string& schedule) const;

  tune::Tournament& tournament() { return tournament_; }
  [[nodiscard]] const tune::Tournament& tournament() const { return tournament_; }
  [[nodiscard]] VariantId incumbent() const { return tournament_.incumbent(); }
  /// The losers that still have code, fastest first.
  [[nodiscard]] std::vector<VariantId> runnersUp() const;

  void addCounts(VariantId id, const dispatch::Counts& counts);
  /// 0 if the variant has not been timed.
  [[nodiscard]] double medianNs(VariantId id) const;
  [[nodiscard]] trace::Result result(VariantId id) const;
  [[nodiscard]] std::vector<protocol::Measurement> measurements() const;
  /// A variant that ran and has not been simulated. If the hardware has counted all of its levels,
  /// only a trace wants that.
  [[nodiscard]] std::optional<VariantId> nextToSimulate() const;
  /// The number of whole calls, plus the pieces of one that is under way.
  [[nodiscard]] double callsRun() const;
  /// The time of all calls, summed over threads.
  [[nodiscard]] double runNs() const;
  /// How much longer that would be with code over which each variant has the given speed-up. A
  /// variant without one counts as saving nothing.
  [[nodiscard]] double
  savedNs(const std::function<std::optional<double>(VariantId)>& speedupOf) const;

  /// Writes a variant's schedule, loops and object, and returns their path without its extension.
  /// Throws std::system_error.
  std::string dump(VariantId id, const std::filesystem::path& directory) const;
  /// Does so in LOOPSWAP_DUMP, if that is set.
  void dumpIfAsked(VariantId id) const;

private:
  [[nodiscard]] std::string symbolOf(VariantId id) const;
  /// Also returns the size of the code.
  std::pair<dispatch::Variant*, std::size_t> link(const protocol::CompiledVariant& compiled,
                                                  VariantId id);
  [[nodiscard]] std::vector<protocol::LevelMisses> countedMisses(VariantId id) const;

  Context& context_;
  const ShapeRecord& record_;
  tune::Tournament tournament_;
  std::vector<VariantRecord> records_;
};

} // namespace loopswap::engine
