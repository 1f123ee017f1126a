#include "runtime/engine/session.h"

#include "runtime/engine/policies/adapt_policy.h"
#include "runtime/engine/policies/fixed_schedule_policy.h"
#include "runtime/engine/policies/frozen_policy.h"
#include "runtime/engine/policies/stress_policy.h"
#include "runtime/engine/policies/verify_policy.h"

namespace loopswap::engine {
namespace {

using dispatch::EventKind;
using protocol::JobKind;

std::unique_ptr<Policy> policyOf(Mode mode, const SessionParts& parts) {
  switch (mode) {
  case Mode::Adapt: return std::make_unique<AdaptPolicy>(parts);
  case Mode::Verify: return std::make_unique<VerifyPolicy>(parts);
  case Mode::Stress: return std::make_unique<StressPolicy>(parts);
  case Mode::Frozen:
  case Mode::Off: break;
  }
  return std::make_unique<FrozenPolicy>(parts);
}

} // namespace

Session::Session(Context& context, dispatch::Shape& shape, trace::ShapeId id,
                 const dispatch::Event& call, CallingThreads& threads)
    : context_(context), record_(context, shape, id, call),
      timings_(context, record_, variants_, threads),
      policy_(policyOf(context.config.mode, parts())) {
  record_.setLimitsTripCounts(context.config.mode == Mode::Adapt);
  steerCallers();
}

SessionParts Session::parts() {
  return {context_, record_, gate_,      variants_, verifier_,   timings_, rounds_, progress_,
          account_, jobs_,   allowance_, crossRun_, liveSearch_, store_,   ranks_};
}

void Session::fixSchedule(const std::string& schedule, Origin origin) {
  if (progress_.phase() == Phase::Closed) return;
  // The user wants this schedule for calls of every size.
  if (!record_.description()) record_.setLimitsTripCounts(false);
  policy_ = std::make_unique<FixedSchedulePolicy>(parts(), schedule, origin);
}

void Session::keepOriginal() {
  if (progress_.phase() == Phase::Closed) return;
  fixSchedule("", Origin::Pinned);
  progress_.install(0, "pinned");
  progress_.enter(Phase::Settled, "a nest of its kernel is pinned");
}

// Nothing is timed, so a schedule must keep to the size class that it has won in.
void Session::fixStoredSchedule(std::span<const store::Entry* const> stored,
                                const store::Entry& usual) {
  const auto admitting = std::ranges::find_if(stored, [&](const store::Entry* entry) {
    return entry->described && entry->request.inputs.size() == record_.inputCount() &&
           record_.passes(entry->description.guard);
  });
  if (admitting != stored.end()) {
    fixSchedule((*admitting)->winner.candidate.schedule, Origin::Store);
    record_.useStoredCall((*admitting)->request);
    return;
  }
  const bool isOfOneClass =
      usual.request.options.limitsTripCounts && !usual.description.guard.nonNegative.empty();
  fixSchedule(isOfOneClass ? protocol::originalSchedule : usual.winner.candidate.schedule,
              Origin::Store);
  record_.setLimitsTripCounts(isOfOneClass);
}

void Session::reopen(const std::string& reason) {
  if (searches()) liveSearch_.reopen(reason);
}

void Session::compareWithOriginalAgain() {
  if (searches()) variants_.tournament().enter(0);
}

void Session::setTurn(SearchTurn turn) {
  const SearchTurn before = std::exchange(turn_, turn);
  if (turn == before) return;
  dispatch::Shape& shape = record_.shape();
  if (turn != SearchTurn::Own) rounds_.cancel();
  if (turn == SearchTurn::InnerNests) shape.incumbent = &shape.original;
  if (before == SearchTurn::InnerNests) {
    shape.incumbent = variants_[variants_.incumbent()].variant;
    compareWithOriginalAgain();
  }
  if (progress_.isSearching())
    context_.trace.phase(record_.id(), shape.calls,
                         turn == SearchTurn::Own ? "searching" : "waiting",
                         turn == SearchTurn::OuterNest    ? "the nest around it is tuned instead"
                         : turn == SearchTurn::InnerNests ? "the nests inside it are tuned first"
                                                          : "its turn has come");
  advance();
}

void Session::handle(const dispatch::Event& event) {
  switch (event.kind) {
  case EventKind::FirstCall: gate_.openUnlessHolding(); break;
  case EventKind::LongCall:
  case EventKind::WantsMore: holdCaller(); break;
  case EventKind::Hot: break;
  case EventKind::Timed: takeSample(event.variant, event.sample); break;
  case EventKind::Unrunnable:
    ban(event.variant, "there is no memory to run it, or verify mode cannot copy its data");
    break;
  case EventKind::Mismatched:
    verifier_.reportMismatch(event.variant);
    ban(event.variant, "its results differ from the original's");
    break;
  case EventKind::Verified:
    ++context_.verifiedCount;
    verifier_.remove(event.variant);
    policy_->admit(event.variant);
    break;
  }
}

void Session::takeSample(VariantId id, const dispatch::Sample& sample) {
  const bool hasFirstCounts = sample.counted && variants_[id].recentCounts.empty();
  if (hasFirstCounts && searches() && jobs_.candidates().everProposed()) jobs_.noteNewMisses();
  timings_.addSample(id, sample);
  rounds_.noteSample(sample);
}

void Session::ban(VariantId id, const std::string& reason) {
  tune::Tournament& tournament = variants_.tournament();
  if (id == 0 || tournament.standing(id) == tune::Standing::Banned) return;
  context_.trace.note("warning", "variant " + std::to_string(id) + " is banned: " + reason,
                      record_.id());
  const bool wasIncumbent = variants_.incumbent() == id;
  tournament.ban(id);
  if (const auto comparison = crossRun_.cancelComparison(); comparison && comparison->winner != id)
    tournament.install(comparison->winner);
  if (wasIncumbent) progress_.publishSwap(id, "banned");
  if (record_.shape().challenger.load()->id == id) rounds_.cancel();
  verifier_.remove(id);
  variants_.withdraw(id);
  jobs_.candidates().noteDropped();
}

void Session::advance() {
  gate_.noticeTimeout();
  const bool exhausted = jobs_.exhausted();
  if (turn_ == SearchTurn::Own) policy_->advance();
  if (exhausted || !progress_.isSearching()) gate_.openIfHolding();
  steerCallers();
}

void Session::steerCallers() {
  steering_.update(policy_->samplingPlan(), /*verifies=*/verifier_.queuedCount() > 0);
}

Urgency Session::urgency() const {
  if (gate_.holdsCaller()) return Urgency::Awaited;
  return searches() ? Urgency::Background : Urgency::Requested;
}

std::optional<JobOffer> Session::nextJob() const {
  std::optional<JobSpec> job = turn_ == SearchTurn::Own ? policy_->nextJob() : std::nullopt;
  if (!job) return std::nullopt;
  const JobValue value{// Callers stop waiting when the exit begins.
                       .urgency =
                           context_.exiting ? std::min(urgency(), Urgency::Requested) : urgency(),
                       .leadsToVariant = job->kind != JobKind::Simulate,
                       .isForFirstVariant = allowance_.awaitsFirstVariant(),
                       .savingPerWork = allowance_.savingPerWork()};
  return JobOffer{std::move(*job), value};
}

void Session::submit(JobSpec& job, std::uint64_t id) {
  policy_->noteSubmitted(job);
  jobs_.submit(job, id);
}

void Session::complete(const JobSpec& job, protocol::Reply reply) {
  const std::string breakdown = context_.compiler.breakdown();
  jobs_.noteReply(job, reply, breakdown);
  if (jobs_.workerFailed()) crossRun_.stopCompileAtExit();
  gate_.noticeTimeout();

  switch (job.kind) {
  case JobKind::Describe:
    if (!jobs_.takeDescription(std::move(reply), breakdown)) break;
    policy_->noteDescription();
    progress_.closeIfRefused();
    break;
  case JobKind::Propose:
    policy_->takeProposal(std::move(reply.proposal).value_or(protocol::Proposal{}));
    break;
  case JobKind::Compile:
    store_.noteCompiled(job.schedule);
    policy_->takeCompiled(job, jobs_.takeCompiled(job, std::move(reply)));
    break;
  case JobKind::Simulate:
    jobs_.takeSimulation(job, reply);
    if (reply.simulation && searches()) jobs_.noteNewMisses();
    break;
  case JobKind::Forget: break;
  }
  if (!breakdown.empty()) {
    context_.warn("worker", breakdown + "; nothing more will be compiled");
    gate_.openIfHolding();
  }
  account_.update();
  advance();
}

} // namespace loopswap::engine
