// One shape's dealings with the worker: the candidates that it has proposed, the jobs under way,
// and what their replies add to the shape's record and variants.
#pragma once

#include "runtime/engine/jobs/job.h"
#include "runtime/engine/timing/timings.h"
#include "runtime/engine/variants/verifier.h"
#include "runtime/tune/search.h"

namespace loopswap::engine {

/// What became of a compile job.
struct Compiled {
  enum class Outcome : std::uint8_t {
    Linked,
    Merged, ///< It gave the same object as an earlier variant.
    LinkedAsReference,
    Failed, ///< The schedule was refused, or could not be compiled or linked.
  };
  Outcome outcome = Outcome::Failed;
  VariantId variant = 0;
  std::string problem;
};

class ShapeJobs {
public:
  ShapeJobs(Context& context, ShapeRecord& record, VariantTable& variants, Verifier& verifier,
            const Timings& timings);

  tune::Search& candidates() { return candidates_; }
  [[nodiscard]] const tune::Search& candidates() const { return candidates_; }

  /// The next step to one more variant: to describe, propose or compile. There is none while
  /// another job is under way.
  [[nodiscard]] std::optional<JobSpec> nextStep() const;
  /// A simulation of the variant that `VariantTable::nextToSimulate` names.
  [[nodiscard]] std::optional<JobSpec> nextSimulation() const;
  /// What the trace still lacks when the application exits.
  [[nodiscard]] std::optional<JobSpec> nextJobForTrace() const;
  /// A variant's misses have become known, so the trace needs the planner's verdicts again.
  void noteNewMisses() { verdictsAreStale_ = true; }

  void submit(JobSpec& job, std::uint64_t id);
  /// Call for each reply, before one of the three below. `breakdown` is the compiler's.
  void noteReply(const JobSpec& job, const protocol::Reply& reply, const std::string& breakdown);
  /// Returns false if the shape is still undescribed, and the job is to be tried once more.
  bool takeDescription(protocol::Reply reply, const std::string& breakdown);
  Compiled takeCompiled(const JobSpec& job, protocol::Reply reply);
  void takeSimulation(const JobSpec& job, const protocol::Reply& reply);

  [[nodiscard]] bool idle() const { return pending_ == 0; }
  [[nodiscard]] std::size_t pendingCompiles() const { return pendingCompiles_; }
  /// Whether the shape is undescribed and has no job under way, so a stored entry can still be
  /// used.
  [[nodiscard]] bool untouched() const { return !record_.description() && idle(); }
  /// Whether no job is under way and the candidates have run out.
  [[nodiscard]] bool exhausted() const { return idle() && candidates_.over(); }
  [[nodiscard]] bool workerUsed() const { return worker_ != Worker::Unused; }
  [[nodiscard]] bool workerFailed() const { return worker_ == Worker::Failed; }
  /// The processor time of all simulations, and what the next is taken to need.
  [[nodiscard]] double simulationNs() const { return simulationNs_; }
  [[nodiscard]] double nextSimulationNs() const { return nextSimulationNs_; }

private:
  enum class Worker : std::uint8_t { Unused, Used, Failed };

  Context& context_;
  ShapeRecord& record_;
  VariantTable& variants_;
  Verifier& verifier_;
  const Timings& timings_;
  tune::Search candidates_;
  Worker worker_ = Worker::Unused;
  std::size_t pending_ = 0;
  std::size_t pendingCompiles_ = 0;
  bool describeFailedOnce_ = false;
  bool verdictsAreStale_ = false;
  double planningNs_ = 0;
  double simulationNs_ = 0;
  double nextSimulationNs_;
};

} // namespace loopswap::engine
