// The engine's work on one shape, from its first event to its winner. A session owns the parts that
// do that work, and passes each event and each reply to the right ones. It leaves decisions to its
// policy, unless it is the turn of another nest.
#pragma once

#include "runtime/engine/policies/policy.h"

namespace loopswap::engine {

/// Whose search goes on, where regions nest.
enum class SearchTurn : std::uint8_t {
  Own,
  OuterNest,  ///< The shape has no jobs and no rounds, and keeps its incumbent.
  InnerNests, ///< Likewise, but its calls run the original, which holds the inner regions.
};

class Session final : public JobSource {
public:
  /// `call` announced the shape, or another one with the same sizes.
  Session(Context& context, dispatch::Shape& shape, trace::ShapeId id, const dispatch::Event& call,
          CallingThreads& threads);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  void handle(const dispatch::Event& event);
  /// Acts on the events and replies so far: decides comparisons, starts rounds, settles, reopens.
  void advance();
  /// A caller is at the closed gate, and is held for as long as waiting is of any use.
  void holdCaller() { policy_->holdCaller(); }
  /// Compiles this schedule and runs it, instead of searching.
  void fixSchedule(const std::string& schedule, Origin origin);
  /// The same with the winner of the stored entry that admits the shape's call. The `usual` entry
  /// serves a call whose arrays overlap in a new way.
  void fixStoredSchedule(std::span<const store::Entry* const> stored, const store::Entry& usual);
  /// Runs the original from now on, because it holds nests that are pinned.
  void keepOriginal();
  /// Has the search try this schedule before the planner's.
  void suggest(const std::string& schedule) { jobs_.candidates().suggest(schedule); }
  /// Searches again, because the application says that its behaviour has changed.
  void reopen(const std::string& reason);
  /// The original has become faster, since the nests inside it were tuned.
  void compareWithOriginalAgain();
  void setTurn(SearchTurn turn);
  [[nodiscard]] SearchTurn turn() const { return turn_; }
  /// The application is exiting.
  void endRun() {
    if (turn_ == SearchTurn::Own) policy_->endRun();
  }
  /// Whether nothing more will happen unless the shape is called again or its time changes.
  [[nodiscard]] bool atRest() const { return !progress_.isSearching() || policy_->isDeferred(); }

  [[nodiscard]] std::optional<JobOffer> nextJob() const override;
  void submit(JobSpec& job, std::uint64_t id) override;
  void complete(const JobSpec& job, protocol::Reply reply) override;
  [[nodiscard]] bool isExemptFromBudget() const override {
    return urgency() != Urgency::Background;
  }
  [[nodiscard]] bool affordsRunningJob() const override { return allowance_.affordsRunningJob(); }
  [[nodiscard]] bool needsIdleWorker() const override { return rounds_.needsIdleWorker(); }
  void addWorkerTime(double ns, double sharedNs) override { account_.addWorkerTime(ns, sharedNs); }

  /// Whether the shape looks for its fastest variant. Only then may it save an entry, or share its
  /// search with other ranks.
  [[nodiscard]] bool searches() const { return policy_->searches(); }
  /// Whether it has not begun on that, so that it could start from an entry instead.
  [[nodiscard]] bool untouched() const { return jobs_.untouched(); }
  [[nodiscard]] bool holdsCaller() const { return gate_.holdsCaller(); }

  [[nodiscard]] const ShapeRecord& record() const { return record_; }
  [[nodiscard]] const WorkerAllowance& allowance() const { return allowance_; }
  [[nodiscard]] const VariantTable& variants() const { return variants_; }
  [[nodiscard]] const Timings& timings() const { return timings_; }
  [[nodiscard]] const ShapeProgress& progress() const { return progress_; }
  CostAccount& account() { return account_; }
  CrossRunStep& crossRun() { return crossRun_; }
  StoreSynchronizer& synchronizer() { return store_; }
  RankSharing& ranks() { return ranks_; }

private:
  SessionParts parts();
  [[nodiscard]] Urgency urgency() const;
  void takeSample(VariantId id, const dispatch::Sample& sample);
  void ban(VariantId id, const std::string& reason);
  void steerCallers();

  // Each part depends only on those above it.
  Context& context_;
  ShapeRecord record_;
  CallerGate gate_{context_.host, record_.shape(), [this] { steerCallers(); }};
  VariantTable variants_{context_, record_};
  Verifier verifier_{context_, record_, variants_};
  Timings timings_;
  RoundRunner rounds_{context_, record_.shape(), variants_, [this] { steerCallers(); }};
  CallSteering steering_{record_, variants_, rounds_};
  ShapeProgress progress_{context_, record_, variants_, rounds_, gate_};
  CostAccount account_{context_, record_, variants_, timings_, progress_};
  ShapeJobs jobs_{context_, record_, variants_, verifier_, timings_};
  WorkerAllowance allowance_{context_, record_, variants_, timings_, jobs_, account_};
  CrossRunStep crossRun_{context_, record_, variants_, timings_, progress_, jobs_};
  LiveSearch liveSearch_{context_,           record_,  variants_, timings_, progress_,
                         jobs_.candidates(), crossRun_};
  StoreSynchronizer store_{context_,  record_, variants_,  timings_,
                           progress_, jobs_,   allowance_, crossRun_};
  RankSharing ranks_{context_, record_,   variants_,   timings_, progress_,
                     jobs_,    crossRun_, liveSearch_, store_};
  std::unique_ptr<Policy> policy_;
  SearchTurn turn_ = SearchTurn::Own;
};

} // namespace loopswap::engine
