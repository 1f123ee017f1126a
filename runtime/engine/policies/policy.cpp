#include "runtime/engine/policies/policy.h"

namespace loopswap::engine {
namespace {

using protocol::JobKind;

/// Without rounds, these samples are all that a trace learns of the variants.
constexpr std::uint64_t frequentSamples = 512;

} // namespace

SamplingPlan Policy::samplingPlan() const {
  return {.typical = parts_.variants.incumbent(), .frequentSamples = frequentSamples};
}

void Policy::holdCaller() {
  // A caller that came to wait only for a look at the store must now wait for a compile.
  parts_.gate.extendTo(parts_.context.host.now() + dispatch::longestWait);
  parts_.gate.hold();
  if (!parts_.progress.isSearching()) parts_.gate.open();
}

std::optional<JobSpec> Policy::nextJob() const {
  const ShapeJobs& jobs = parts_.jobs;
  if (parts_.progress.phase() == Phase::Closed) return std::nullopt;
  if (parts_.context.exiting)
    return parts_.crossRun.compilesAtExit() ? jobs.nextStep() : jobs.nextJobForTrace();
  if (isDeferred()) return std::nullopt;
  if (!parts_.record.description())
    return parts_.gate.holdsCaller() || mayAnalyse() ? jobs.nextStep() : std::nullopt;
  if (parts_.verifier.wantsReference())
    return JobSpec{
        .kind = JobKind::Compile, .schedule = protocol::originalSchedule, .isReference = true};
  return chooseJob();
}

void Policy::takeProposal(protocol::Proposal proposal) {
  for (const protocol::Verdict& verdict : proposal.verdicts)
    parts_.context.trace.verdict(parts_.record.id(), parts_.variants.find(verdict.schedule),
                                 verdict);
  for (const protocol::Refusal& refusal : proposal.refusals)
    parts_.context.trace.refusal(parts_.record.id(), refusal);
  reorder(proposal.candidates);
  const bool isFirst = !parts_.jobs.candidates().everProposed();
  parts_.jobs.candidates().proposed(proposal.candidates, proposal.incomplete);
  if (isFirst && parts_.progress.isSearching())
    parts_.progress.enter(Phase::Searching,
                          std::to_string(proposal.candidates.size()) + " candidates");
  noteCandidates(proposal.candidates);
}

void Policy::takeCompiled(const JobSpec& job, const Compiled& compiled) {
  if (compiled.outcome == Compiled::Outcome::LinkedAsReference) {
    parts_.gate.openIfHolding();
    return;
  }
  const bool isNew = compiled.outcome == Compiled::Outcome::Linked;
  if (accept(job, compiled)) {
    if (isNew) parts_.verifier.enqueue(compiled.variant);
    if (!parts_.verifier.isQueued(compiled.variant)) admitAtOnce(compiled.variant);
    if (!parts_.verifier.awaitsReference()) parts_.gate.openIfHolding();
  }
  if (isNew) parts_.crossRun.noteNewVariant(compiled.variant);
  if (job.isReference)
    parts_.progress.enter(Phase::Closed, "there is nothing to verify against: " + compiled.problem);
}

} // namespace loopswap::engine
