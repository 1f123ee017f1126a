// The variants of one shape: their code, and what was measured of them.
#pragma once

#include "runtime/engine/context.h"
#include "runtime/tune/tournament.h"

#include <algorithm>

namespace loopswap::engine {

using tune::VariantId;

/// The mean time of a call. A median would miss that some calls do far more work.
class MeanTime {
public:
  /// `share` of a call took `ns`, and stands for `weight` such.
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
  /// Calls that it ran a part of: how many parts, and how many whole calls they add up to.
  std::uint64_t pieces = 0;
  double pieceCalls = 0;
  double roundCalls = 0; ///< Those that it ran in duels.
  MeanTime allCalls;
  /// Short calls that were timed one after another. A lone one seems up to 0.3 µs longer, since the
  /// code that times it is not in the cache.
  MeanTime batchedCalls;
  std::vector<dispatch::Counts> recentCounts;
  std::optional<protocol::Simulation> simulation;
  bool simulationAsked = false;
  /// Its first duel has been counted as a result of the search.
  bool counted = false;

  [[nodiscard]] const std::string& schedule() const { return compiled.candidate.schedule; }
  [[nodiscard]] double calls() const { return static_cast<double>(variant->calls) + pieceCalls; }
  [[nodiscard]] double spentNs() const {
    // A greater difference means that the calls have grown since the duels.
    constexpr double mostTimingNs = 1000;
    const double ns = allCalls.nsOr(0);
    return calls() * std::clamp(batchedCalls.nsOr(ns), ns - mostTimingNs, ns);
  }
};

class VariantTable {
public:
  VariantTable(Context& context, dispatch::Shape& shape, trace::ShapeId id,
               const tune::Tournament& tournament);

  /// Links the variant, unless one with the same object is there; the flag says that it is new.
  /// Throws std::runtime_error.
  std::pair<VariantId, bool> add(protocol::CompiledVariant compiled, const std::string& origin);
  /// Lists a variant that is already linked, as the first.
  void adopt(protocol::CompiledVariant compiled, dispatch::Variant& variant,
             std::unique_ptr<jit::Code> code);
  /// Links code without listing it, and also returns its size. Throws std::runtime_error.
  std::pair<dispatch::Variant*, std::size_t> load(const protocol::CompiledVariant& compiled,
                                                  VariantId id);
  void withdraw(VariantId id);
  /// The losers that still have code, fastest first.
  [[nodiscard]] std::vector<VariantId> runnersUp() const;

  VariantRecord& operator[](VariantId id) { return members_.at(id); }
  const VariantRecord& operator[](VariantId id) const { return members_.at(id); }
  [[nodiscard]] VariantId size() const { return members_.size(); }
  [[nodiscard]] std::optional<VariantId> find(const std::string& schedule) const;

  void addCounts(VariantId id, const dispatch::Counts& counts);
  /// 0 if it has not been timed.
  [[nodiscard]] double medianNs(VariantId id) const;
  [[nodiscard]] trace::Result result(VariantId id) const;
  [[nodiscard]] std::vector<protocol::Measurement> measurements() const;
  /// A variant that ran, and whose misses are neither known nor asked for.
  [[nodiscard]] std::optional<VariantId> nextToSimulate() const;
  /// Whole calls, and the parts of one that is under way.
  [[nodiscard]] double callsRun() const;
  /// Summed over threads.
  [[nodiscard]] double runNs() const;
  /// Likewise, against code over which each variant has the given speed-up. Those without one count
  /// as saving nothing.
  [[nodiscard]] double
  savedNs(const std::function<std::optional<double>(VariantId)>& speedupOf) const;

  /// Writes a variant's schedule, loops and object, and returns their path without its extension.
  /// Throws std::system_error.
  std::string dump(VariantId id, const std::filesystem::path& directory,
                   const protocol::ShapeRequest& request) const;

private:
  [[nodiscard]] std::string nameOf(VariantId id) const;
  [[nodiscard]] std::vector<protocol::LevelMisses> countedMisses(const VariantRecord& member) const;

  Context& context_;
  dispatch::Shape& shape_;
  trace::ShapeId id_;
  const tune::Tournament& tournament_;
  std::vector<VariantRecord> members_;
};

} // namespace loopswap::engine
