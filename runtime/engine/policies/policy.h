// What each mode does with a shape. The other folders of the engine are mechanisms; a policy
// decides when they are used: which job comes next, whether a caller waits, and what becomes of a
// variant.
//
//   Policy                 what all have in common, such as describing the shape first
//   ├─ SearchPolicy        compiles the planner's candidates, and compares them on live calls
//   │  ├─ AdaptPolicy      `adapt`: within the budget, and across runs
//   │  ├─ VerifyPolicy     `verify`: each variant has a shadow run first
//   │  └─ FrozenPolicy     `frozen`: nothing is compared
//   ├─ StressPolicy        `stress`: cycles through many variants
//   └─ FixedSchedulePolicy one schedule, which is pinned or stored
//
// A shape starts with the policy of the process's mode, and a pin may replace that at any time.
// `off` mode has no engine, and so no policy.
#pragma once

#include "runtime/engine/jobs/worker_allowance.h"
#include "runtime/engine/search/live_search.h"
#include "runtime/engine/storage/rank_sharing.h"
#include "runtime/engine/timing/call_steering.h"
#include "runtime/engine/timing/cost_account.h"

namespace loopswap::engine {

/// The parts of one session, which a policy drives. The session owns them, and each keeps its own
/// state, so they outlast a change of policy.
struct SessionParts {
  Context& context;
  ShapeRecord& record;
  CallerGate& gate;
  VariantTable& variants;
  Verifier& verifier;
  const Timings& timings;
  RoundRunner& rounds;
  ShapeProgress& progress;
  CostAccount& account;
  ShapeJobs& jobs;
  WorkerAllowance& allowance;
  CrossRunStep& crossRun;
  LiveSearch& liveSearch;
  StoreSynchronizer& store;
  RankSharing& ranks;
};

class Policy {
public:
  explicit Policy(const SessionParts& parts) : parts_(parts) {}
  virtual ~Policy() = default;
  Policy(const Policy&) = delete;
  Policy& operator=(const Policy&) = delete;

  /// Whether it looks for the fastest variant. Only then does the shape have a budget, an entry in
  /// the store, and a share in the search of other ranks.
  [[nodiscard]] virtual bool searches() const { return false; }
  /// Whether the shape is not worth a job unless it is called again.
  [[nodiscard]] virtual bool isDeferred() const { return false; }
  [[nodiscard]] virtual SamplingPlan samplingPlan() const;

  /// A caller is at the closed gate. It is held for as long as waiting is of any use.
  virtual void holdCaller();
  /// Acts on the samples and replies that have come in.
  virtual void advance() {}
  /// The application is exiting.
  virtual void endRun() {}

  [[nodiscard]] std::optional<JobSpec> nextJob() const;
  virtual void noteSubmitted(const JobSpec& /*job*/) {}
  /// The worker has described the shape, or refused it.
  virtual void noteDescription() {}
  void takeProposal(protocol::Proposal proposal);
  void takeCompiled(const JobSpec& job, const Compiled& compiled);
  /// The variant may run from now on: it is linked, and in verify mode also verified.
  virtual void admit(VariantId id) = 0;

protected:
  [[nodiscard]] const SessionParts& parts() const { return parts_; }

  /// Whether the shape may be described although no caller waits for it.
  [[nodiscard]] virtual bool mayAnalyse() const { return true; }
  /// The next job of a shape that is described, while the application runs.
  [[nodiscard]] virtual std::optional<JobSpec> chooseJob() const = 0;
  virtual void reorder(std::vector<protocol::Candidate>& /*candidates*/) const {}
  virtual void noteCandidates(const std::vector<protocol::Candidate>& /*candidates*/) {}
  /// Notes how a compile ended, and returns whether its variant is to run.
  virtual bool accept(const JobSpec& job, const Compiled& compiled) = 0;
  /// Like `admit`, for a variant that has just been compiled and needs no verification.
  virtual void admitAtOnce(VariantId id) { admit(id); }

private:
  SessionParts parts_;
};

} // namespace loopswap::engine
