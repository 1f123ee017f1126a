// A job for the worker, and the interface through which the scheduler gets jobs from shapes.
#pragma once

#include "runtime/engine/variants/variant_table.h"

namespace loopswap::engine {

struct JobSpec {
  protocol::JobKind kind = protocol::JobKind::Describe;
  /// What to compile or simulate. A compile for the search takes its schedule when it is submitted.
  std::string schedule;
  /// The origin of the schedule to compile. Any but Search is a schedule that is fixed.
  Origin origin = Origin::Search;
  /// The compile is of verify mode's reference.
  bool isReference = false;
  VariantId variant = 0; ///< The variant to simulate.
  Nanoseconds start = 0; ///< When the job was submitted.

  [[nodiscard]] bool hasFixedSchedule() const { return origin != Origin::Search; }
};

enum class Urgency : std::uint8_t {
  Background, ///< The job runs only as the budget allows.
  Requested,  ///< The user has asked for it with a pin or a mode, so the budget has no say.
  Awaited,    ///< A caller is waiting for it.
};

/// What a job is worth. Of two jobs, the one with the greater value goes first.
struct JobValue {
  Urgency urgency = Urgency::Background;
  /// The job can lead to a variant, unlike a simulation.
  bool leadsToVariant = true;
  /// The shape awaits its first variant, which comes before the second of any other shape.
  bool isForFirstVariant = false;
  /// The time that the job is expected to save, for each unit of the worker's time.
  double savingPerWork = 0;

  auto operator<=>(const JobValue&) const = default;
};

struct JobOffer {
  JobSpec job;
  JobValue value;
};

/// A shape, as the scheduler sees it.
class JobSource {
public:
  virtual ~JobSource() = default;

  /// The job that the shape wants next, and what it is worth. Asking changes nothing.
  [[nodiscard]] virtual std::optional<JobOffer> nextJob() const = 0;
  /// The scheduler has chosen the offered job. Sends it to the worker under the number `id`.
  virtual void submit(JobSpec& job, std::uint64_t id) = 0;
  virtual void complete(const JobSpec& job, protocol::Reply reply) = 0;

  /// Whether its jobs are more urgent than Background.
  [[nodiscard]] virtual bool isExemptFromBudget() const = 0;
  /// Whether its allowance covers more of a job that has begun.
  [[nodiscard]] virtual bool affordsRunningJob() const = 0;
  /// Whether it is timing threads from which a job would take a processor.
  [[nodiscard]] virtual bool needsIdleWorker() const = 0;
  /// One of its jobs ran for `ns`, and for `sharedNs` of that on a processor that was wanted.
  virtual void addWorkerTime(double ns, double sharedNs) = 0;
};

} // namespace loopswap::engine
