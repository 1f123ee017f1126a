// Where variants are stored and restored. The format and the files belong to runtime/store; this
// folder moves their contents in and out of a running engine.
//
//   StoreSynchronizer  starts a shape from an entry, makes its new entry, and says when to save it
//   RankSharing        divides a shape's search among MPI ranks, and takes in their results
//   StoreCache         reads and writes the store for all shapes
//   preload.h          links a program's stored winners before its first call
#pragma once

#include "runtime/engine/jobs/worker_allowance.h"
#include "runtime/engine/search/cross_run_step.h"
#include "runtime/store/store.h"

namespace loopswap::engine {

class StoreSynchronizer {
public:
  StoreSynchronizer(Context& context, ShapeRecord& record, VariantTable& variants, Timings& timings,
                    ShapeProgress& progress, ShapeJobs& jobs, WorkerAllowance& allowance,
                    CrossRunStep& crossRun)
      : context_(context), record_(record), variants_(variants), timings_(timings),
        progress_(progress), jobs_(jobs), allowance_(allowance), crossRun_(crossRun) {}

  /// Starts on the entry's winner, with no worker. Call only while the shape's jobs are untouched,
  /// and for a preloaded shape only with its own entry. `origin` is Store or Peer.
  void restore(const store::Entry& entry, Origin origin);
  /// The schedule has won for these very sizes before, but has no object. It is compiled first.
  void recompileWinner(const std::string& schedule);
  /// The worker has answered a job to compile this schedule.
  void noteCompiled(const std::string& schedule);

  /// Returns nothing if there is nothing to say of the shape.
  [[nodiscard]] std::optional<store::Entry> toEntry() const;
  /// Where the shape's entry is, if it has one that the next run can preload.
  [[nodiscard]] std::optional<store::Address> preloadAddress() const;

  enum class Occasion : std::uint8_t { Tick, Exit };
  /// Whether the store should get the shape's entry now. It says so once for each change.
  bool takeChange(Occasion occasion);
  /// The entry has changed in a way that `ShapeProgress::revision` does not show.
  void markChanged() { savedRevision_.reset(); }

private:
  void restoreVariants(const store::Entry& entry, Origin origin);
  void restoreMeasurements();
  void warnOfOtherCaches(const store::Entry& entry);
  [[nodiscard]] double savingPerRunNs() const;

  Context& context_;
  ShapeRecord& record_;
  VariantTable& variants_;
  Timings& timings_;
  ShapeProgress& progress_;
  ShapeJobs& jobs_;
  WorkerAllowance& allowance_;
  CrossRunStep& crossRun_;
  /// The schedule given to `recompileWinner`, until it is compiled.
  std::string uncompiledWinner_;
  bool inStore_ = false;
  std::optional<std::uint64_t> savedRevision_ = 0;
  Nanoseconds lastSaved_ = 0;
};

} // namespace loopswap::engine
