#include "runtime/engine/jobs/shape_jobs.h"

namespace loopswap::engine {
namespace {

using protocol::JobKind;

/// A search ends after this many schedules, or this many results in a row without a better one.
constexpr std::size_t scheduleLimit = 96;
constexpr std::size_t patience = 18;

/// What a simulation is taken to cost until one has been timed.
constexpr double firstSimulationNs = 200e6;

/// A proposal may take this share of the shape's time so far.
constexpr double planningShare = 0.25;
constexpr double leastPlanningNs = 10e6;
/// It may also take this share of all earlier ones, so that a large nest needs only a few.
constexpr double planningGrowth = 0.5;

} // namespace

ShapeJobs::ShapeJobs(Context& context, ShapeRecord& record, VariantTable& variants,
                     Verifier& verifier, const Timings& timings)
    : context_(context), record_(record), variants_(variants), verifier_(verifier),
      timings_(timings), candidates_(scheduleLimit, patience),
      nextSimulationNs_(firstSimulationNs) {}

std::optional<JobSpec> ShapeJobs::nextStep() const {
  if (!idle()) return std::nullopt;
  if (!record_.description()) return JobSpec{JobKind::Describe};
  if (candidates_.hasNext()) return JobSpec{JobKind::Compile};
  if (candidates_.wantsProposal()) return JobSpec{JobKind::Propose};
  return std::nullopt;
}

std::optional<JobSpec> ShapeJobs::nextSimulation() const {
  if (!record_.description() || !context_.config.simulates) return std::nullopt;
  const std::optional<VariantId> id = variants_.nextToSimulate();
  if (!id) return std::nullopt;
  return JobSpec{.kind = JobKind::Simulate, .schedule = variants_[*id].schedule(), .variant = *id};
}

std::optional<JobSpec> ShapeJobs::nextJobForTrace() const {
  if (!context_.trace.isOpen()) return std::nullopt;
  if (untouched() && !describeFailedOnce_ && timings_.mattersToRun())
    return JobSpec{JobKind::Describe};
  if (auto simulation = nextSimulation()) return simulation;
  if (verdictsAreStale_ && idle()) return JobSpec{JobKind::Propose};
  return std::nullopt;
}

void ShapeJobs::submit(JobSpec& job, std::uint64_t id) {
  const protocol::ShapeRequest request = record_.request();
  protocol::Job message{.id = id, .kind = job.kind, .shape = record_.workerId()};
  if (job.kind == JobKind::Propose) {
    candidates_.proposalAsked();
    verdictsAreStale_ = false;
    message.planningNs = std::max(
        {leastPlanningNs, planningShare * timings_.spentNs(), planningGrowth * planningNs_});
    message.originalNs = record_.comparableOriginalNs();
    if (candidates_.everProposed() || !timings_.inherited().empty())
      message.measurements = timings_.measurements();
  } else if (job.kind == JobKind::Simulate) {
    variants_[job.variant].simulationAsked = true;
    message.indexData = record_.copyIndexData();
  } else if (job.kind == JobKind::Compile) {
    if (job.isReference)
      verifier_.noteReferenceRequested();
    else if (!job.hasFixedSchedule())
      job.schedule = candidates_.takeNext();
    ++pendingCompiles_;
  }
  ++pending_;
  worker_ = std::max(worker_, Worker::Used);
  job.start = context_.host.now();
  message.schedule = job.schedule;
  context_.compiler.submit(std::move(message), request);
}

void ShapeJobs::noteReply(const JobSpec& job, const protocol::Reply& reply,
                          const std::string& breakdown) {
  --pending_;
  if (job.kind == JobKind::Compile) --pendingCompiles_;
  if (job.kind == JobKind::Propose) planningNs_ += reply.processorNs;
  if (reply.outcome != protocol::Outcome::Failed) return;
  worker_ = Worker::Failed;
  // A compile has a record of its own in the trace, and a breakdown has one warning.
  if (job.kind != JobKind::Compile && breakdown.empty())
    context_.trace.note("warning", reply.reason.text, record_.id());
}

bool ShapeJobs::takeDescription(protocol::Reply reply, const std::string& breakdown) {
  // The worker refuses this job only for a bad cache geometry, which only it can parse. A region
  // that it cannot handle is refused in the description instead.
  if (std::string& caches = context_.config.caches;
      reply.outcome == protocol::Outcome::Refused && !caches.empty())
    context_.warn("caches", "ignoring LOOPSWAP_CACHES=" + std::exchange(caches, {}) + ": " +
                                reply.reason.text);
  // The job gets a second chance, since another shape's job may have ended the worker.
  if (!reply.description && breakdown.empty() && !std::exchange(describeFailedOnce_, true)) {
    context_.compiler.forget(record_.workerId());
    return false;
  }
  if (reply.outcome == protocol::Outcome::Failed && breakdown.empty())
    context_.warn("worker", record_.place() + " runs its original code: " + reply.reason.text,
                  record_.id());
  if (!reply.description) reply.description = protocol::ShapeDescription{.refusal = reply.reason};
  record_.describe(std::move(*reply.description), /*checksMappings=*/true);
  variants_.describeOriginal();
  return true;
}

Compiled ShapeJobs::takeCompiled(const JobSpec& job, protocol::Reply reply) {
  using Outcome = Compiled::Outcome;
  Compiled compiled;
  trace::Compilation traced{.start = job.start,
                            .schedule = job.schedule,
                            .outcome =
                                reply.outcome == protocol::Outcome::Refused ? "refused" : "failed",
                            .reason = reply.reason,
                            .unknown = reply.unknown};
  try {
    if (reply.variant && job.isReference) {
      verifier_.linkReference(*reply.variant);
      return {Outcome::LinkedAsReference};
    }
    if (reply.variant) {
      // The planner knows its proposals by their text.
      if (!job.hasFixedSchedule()) reply.variant->candidate.schedule = job.schedule;
      const auto [id, isNew] = variants_.add(std::move(*reply.variant), job.origin);
      compiled = {isNew ? Outcome::Linked : Outcome::Merged, id};
      traced.variant = id;
      traced.outcome = isNew ? "linked" : "merged";
    }
  } catch (const std::runtime_error& error) {
    traced.reason.text = std::string("cannot link it: ") + error.what();
  }
  context_.trace.compile(record_.id(), traced);
  if (compiled.outcome == Outcome::Linked) variants_.dumpIfAsked(compiled.variant);
  compiled.problem = traced.reason.text;
  return compiled;
}

void ShapeJobs::takeSimulation(const JobSpec& job, const protocol::Reply& reply) {
  simulationNs_ += reply.processorNs;
  nextSimulationNs_ = reply.processorNs;
  std::optional<protocol::Simulation>& kept = variants_[job.variant].simulation;
  kept = reply.simulation;
  // Only the trace needs this much detail.
  if (kept)
    context_.trace.missesByArray(record_.id(), job.variant, std::exchange(kept->byArray, {}));
  context_.trace.result(record_.id(), variants_.result(job.variant));
}

} // namespace loopswap::engine
