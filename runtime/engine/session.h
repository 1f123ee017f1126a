// The engine's work on one shape, from its description to its winner.
#pragma once

#include "runtime/engine/variant_table.h"
#include "runtime/store/store.h"
#include "runtime/tune/cross_run_search.h"
#include "runtime/tune/search.h"

namespace loopswap::engine {

/// A variant's call that takes longer than this is tuned while it runs.
inline constexpr double longCallNs = 250e6;

/// A job that a session would like to run.
struct Task {
  protocol::JobKind kind = protocol::JobKind::Describe;
  bool urgent = false; ///< The application is waiting for it.
  std::string schedule;
  VariantId variant = 0; ///< To simulate.
  /// The schedule is compiled as verify mode's reference, or because it was chosen for the shape.
  bool isReference = false;
  bool isChosen = false;
  Nanoseconds start = 0;
};

store::Key keyOf(const Context& context, const dispatch::Shape& shape);

class Session {
public:
  /// `call` announced the shape, or another one with the same sizes.
  Session(Context& context, dispatch::Shape& shape, trace::ShapeId id, const dispatch::Event& call);

  // session.cpp: what runs the calls.

  /// Compiles this schedule and runs it, instead of searching.
  void choose(const std::string& schedule, const std::string& origin);
  /// A caller is at the closed gate. It is opened when waiting longer would be of no use.
  void holdCaller();
  [[nodiscard]] bool holdsCaller() const { return holdingCaller_; }
  /// The application waits for its jobs, or has asked for them, so the budget has no say.
  [[nodiscard]] bool isDemanded() const { return holdingCaller_ || purpose_ != Purpose::Search; }
  /// Whether the allowance covers more of a job that has begun.
  [[nodiscard]] bool mayGoOnWithJob() const;
  /// It is timing threads, from which a job would take a processor.
  [[nodiscard]] bool needsIdleWorker() const;
  void handle(const dispatch::Event& event);
  /// Acts on what has happened: decides duels, starts rounds, settles, reopens.
  void advance();
  /// Searches again, because the application says that its behaviour has changed.
  void reopen(const std::string& reason);
  [[nodiscard]] bool settled() const { return phase_ != Phase::Searching; }
  /// It is not worth a worker unless it is called again.
  [[nodiscard]] bool dormant() const;
  [[nodiscard]] double heat() const;

  // session_jobs.cpp: what the worker does.

  [[nodiscard]] std::optional<Task> nextTask() const;
  void submit(Task& task, std::uint64_t job);
  void handle(const Task& task, protocol::Reply reply);
  /// Tries this schedule before the planner's. `proven`: it won for these very sizes before.
  void suggest(const std::string& schedule, bool proven);

  // session_memory.cpp: the store, other ranks, and the trace.

  /// Starts on a stored winner, with no worker. Call only while the session is untouched, and
  /// for a preloaded shape with its own entry.
  void restore(const store::Entry& entry, const std::string& origin);
  /// Whether the entry's guard admits the call that the shape was announced with.
  [[nodiscard]] bool fits(const store::Entry& entry) const;
  /// Takes in what all ranks with this shape know. This one is `rank`. False if the entry is of
  /// another shape.
  bool learn(const store::Entry& pooled, std::uint32_t rank);
  /// Searches only every `count`th candidate, from `index`.
  void divide(std::size_t index, std::size_t count);
  /// Nothing if the shape is not being searched, or there is nothing to say of it.
  [[nodiscard]] std::optional<store::Entry> toEntry() const;
  /// Where its entry is, if it has one that the next run can preload.
  [[nodiscard]] std::optional<store::Address> address() const;
  [[nodiscard]] bool awaitsPeers() const { return peersSearching_; }
  /// Whether the store should get this shape now. Says so once for each change.
  bool takeChange(bool exiting);
  /// Updates the budget, and writes results to the trace if they are due or `now` is set.
  void account(bool now);
  /// One of its jobs ran for `ns`, and for `sharedNs` of that on a processor that was wanted.
  void noteWorkerTime(double ns, double sharedNs) {
    totals_.workerNs += ns;
    totals_.sharedNs += sharedNs;
  }

  // session_relay.cpp: this run's part in a search across runs.

  /// Carries on from the entry's history.
  void inherit(const store::Entry& entry);
  /// The application is exiting: adds this run's times to the history.
  void endRun();
  [[nodiscard]] bool relays() const { return relaying_; }
  /// Stores a part of the budget's legacy with this shape.
  void bequeath(double ns) { relay_.history.creditNs = ns; }
  /// Whether the budget can pay for holding up the exit to compile the next run's challenger.
  [[nodiscard]] bool mayLinger() const;
  void linger();
  [[nodiscard]] bool lingers() const;
  /// The exit was held up for `heldNs` on this shape's account.
  void stopLingering(double heldNs);

  [[nodiscard]] const dispatch::Shape& shape() const { return shape_; }
  [[nodiscard]] trace::ShapeId id() const { return id_; }
  [[nodiscard]] const VariantTable& variants() const { return variants_; }
  [[nodiscard]] bool untouched() const { return !description_ && pendingJobs_ == 0; }

private:
  enum class Purpose : std::uint8_t { Search, Stress, Chosen };
  enum class Phase : std::uint8_t {
    Searching,
    Resting, ///< On the stored winner of a search that was cut short.
    Settled,
    Closed, ///< Nothing more can be done.
  };

  struct CrossRunDuel {
    VariantId winner;
    VariantId challenger;
  };

  void record(const dispatch::Event& event);
  void admit(VariantId id);
  void ban(VariantId id, const std::string& reason);
  void reportMismatch(VariantId id);
  void decide();
  void noteResults();
  bool roundIsOpen();
  void startRound();
  void cancelRound();
  void recallOriginalIfDue();
  void resumeIfDue();
  [[nodiscard]] bool yieldsToWorker() const;
  [[nodiscard]] bool longCallAffordsTrials() const;
  void install(VariantId id, const std::string& reason);
  void announceSwap(VariantId from, const std::string& reason);
  void enterPhase(Phase phase, const std::string& reason);
  void steerCallers();
  void releaseCaller();
  void closeStressCycle();

  [[nodiscard]] double allowanceNs() const;
  [[nodiscard]] bool affordsAnalysis() const;
  /// Its heat, or how long its first call has been under way.
  [[nodiscard]] double takenNs() const;
  [[nodiscard]] std::optional<Task> closingTask() const;
  [[nodiscard]] std::optional<Task> nextSearchTask() const;
  [[nodiscard]] std::optional<Task> simulationTask() const;
  [[nodiscard]] protocol::ShapeRequest request() const;
  [[nodiscard]] std::uint64_t workerShape() const {
    return std::uint64_t{id_.region} << 32 | id_.shape;
  }
  [[nodiscard]] std::string place() const;
  void describe(protocol::ShapeDescription description);
  void refuseIfUnsafe(protocol::ShapeDescription& description);
  void limitWait();
  void takeProposal(protocol::Proposal proposal);
  void dropUnaffordableCandidates();
  void takeVariant(const Task& task, protocol::Reply reply);
  void useVariant(const Task& task, VariantId id, bool isNew);
  void dump(VariantId id);

  /// In the terms of the run that timed the original.
  [[nodiscard]] std::vector<protocol::Measurement> measurements() const;
  /// A time of this run over the same time in that run.
  [[nodiscard]] double timeScale() const;
  [[nodiscard]] double originalNs() const;
  [[nodiscard]] bool originalMeasured() const;
  /// Over the original, if both were timed.
  [[nodiscard]] std::optional<double> measuredSpeedup(VariantId id) const;
  /// It is behind the original in this run's duel, and was not ahead when it was stored.
  [[nodiscard]] bool winnerHasNeverLed() const;
  /// What dispatch adds to each call of a variant.
  [[nodiscard]] double dispatchNs() const;
  [[nodiscard]] double totalDispatchNs() const;
  /// Of the application's own time, net of dispatch. 0 unless the original was timed.
  [[nodiscard]] double measuredSavingNs() const;
  /// Against the first variant, for a shape whose original has not run.
  [[nodiscard]] double savingOverFirstNs() const;
  [[nodiscard]] double concurrency() const;
  void restoreVariants(const store::Entry& entry, const std::string& origin);
  /// The incumbent, unless that is only on trial for this run.
  [[nodiscard]] VariantId winner() const {
    return crossRunDuel_ ? crossRunDuel_->winner : tournament_.incumbent();
  }
  [[nodiscard]] double savingNs() const;
  void traceShape();

  [[nodiscard]] bool mattersToRun() const;
  [[nodiscard]] bool isBrief() const;
  [[nodiscard]] bool winnerIsInDoubt() const;
  [[nodiscard]] bool preparesNextRun() const;
  [[nodiscard]] std::optional<VariantId> undecidedVariant() const;
  void nominate(VariantId id);
  [[nodiscard]] std::optional<Task> lingeringTask() const;
  void takeForNextRun(VariantId id);

  Context& context_;
  dispatch::Shape& shape_;
  trace::ShapeId id_;
  /// The worker compiles for these, so the guard must be the one that they lead to.
  std::vector<dispatch::Word> inputs_;
  /// Those of a call in this process, which a restored shape's are not.
  const dispatch::Word* liveInputs_;
  double work_;
  Nanoseconds started_;
  Purpose purpose_;
  Phase phase_ = Phase::Searching;

  std::optional<protocol::ShapeDescription> description_;
  dispatch::Contract contract_;
  tune::Tournament tournament_;
  tune::Search search_;
  VariantTable variants_;
  bool promising_ = false;
  bool hopeful_ = false;
  bool everProposed_ = false;
  bool workerUsed_ = false;
  bool workerFailed_ = false;
  bool describeFailed_ = false;
  bool wantsLastVerdicts_ = false;
  std::string chosenSchedule_; ///< Until its compile is submitted.
  std::string chosenOrigin_;
  std::optional<VariantId> chosen_;
  std::string provenSchedule_; ///< Until it is compiled.
  std::deque<VariantId> unverified_;
  bool referenceAsked_ = false;

  bool holdingCaller_ = false;
  bool active_ = false;
  std::size_t pendingJobs_ = 0;
  std::size_t pendingCompiles_ = 0;
  bool roundRunning_ = false;
  bool originalRecalled_ = false;
  std::int64_t roundSamplesDue_ = 0;
  Nanoseconds roundDeadline_ = 0;
  Nanoseconds holdsWorkerUntil_ = 0;
  std::uint64_t samplesSinceRound_ = 0;

  /// From earlier runs and other ranks.
  std::vector<protocol::Measurement> inherited_;
  double inheritedTunedNs_ = 0;
  /// Other ranks may still be searching their shares.
  bool peersSearching_ = false;
  bool changed_ = false;
  bool inStore_ = false;
  Nanoseconds lastStored_ = 0;

  tune::CrossRunSearch relay_;
  std::optional<CrossRunDuel> crossRunDuel_;
  bool duelled_ = false;  ///< This run has decided a duel by itself.
  bool relaying_ = false; ///< It has not, and is exiting.
  bool lingered_ = false;
  bool lingering_ = false;
  double heldExitNs_ = 0;

  trace::Summary totals_;
  double estimatedDispatchNs_ = 0;
  double simulationNs_ = 0;
  std::optional<double> lastSimulationNs_;
  double bookedNs_ = 0;
  Nanoseconds nextReport_ = 0;
};

} // namespace loopswap::engine
