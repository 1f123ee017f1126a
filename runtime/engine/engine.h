// Everything that happens off the application's path. The engine has no thread of its own and never
// waits: its owner calls `step` whenever a caller wakes it, a reply arrives, or a tick has passed.
#pragma once

#include "runtime/engine/session.h"
#include "runtime/engine/store_cache.h"
#include "runtime/engine/throttle.h"

namespace loopswap::engine {

inline constexpr Nanoseconds tickNs = 100'000'000;
/// How long an exit may wait for the worker: to simulate for a trace, and for anything else.
inline constexpr Nanoseconds longestTracedExitNs = 30'000'000'000;
inline constexpr Nanoseconds longestExitNs = 40'000'000;

dispatch::Policy policyFor(const Config& config);

class Engine {
public:
  /// `origin` is when the application started.
  Engine(const Parts& parts, Config config, NodeInfo machine, Nanoseconds origin);

  void step();
  /// The longest that its owner may wait before the next step.
  [[nodiscard]] Nanoseconds patienceNs() const;
  /// The application is exiting. Step until `closed`, and then `finish`.
  void close();
  [[nodiscard]] bool closed() const;
  void finish();

  void setPaused(bool paused) { context_.paused = paused; }
  [[nodiscard]] bool settled() const;
  void pin(const Pin& pin);
  void markPhase(const std::string& name);
  /// Brings the trace up to date.
  void flushResults();
  std::vector<Swap> takeSwaps() { return std::exchange(context_.swaps, {}); }
  [[nodiscard]] const std::vector<std::unique_ptr<Session>>& sessions() const { return sessions_; }
  /// In a forked child: closes the trace, leaving it to the parent.
  void abandon() { context_.trace.close(); }

  /// What this rank knows, to be pooled with the others' and passed to `learn`.
  std::vector<store::Entry> share(std::uint32_t rank);
  void learn(const std::vector<store::Entry>& pooled, std::uint32_t rank, std::uint32_t rankCount);

private:
  static constexpr std::size_t maxJobs = 4;

  struct RegionRecord {
    std::uint32_t id = 0;
    std::uint32_t shapeCount = 0;
    Nanoseconds dozeNs = 0;
    Nanoseconds nextLook = 0;
  };
  struct RunningJob {
    Session* session;
    Task task;
  };

  void meetRegions();
  RegionRecord& meet(dispatch::Region& region);
  void openTrace();
  void flushTrace();
  void reportUntouched();
  void reportVerified();
  Session* handle(const dispatch::Event& event);
  Session* welcome(const dispatch::Event& event);
  Session* restore(const dispatch::Event& event, const std::vector<const store::Entry*>& entries);
  Session& open(dispatch::Shape& shape, const dispatch::Event& event);
  void collectReplies();
  bool startJob();
  void chargeWorker();
  [[nodiscard]] bool jobsAreDemanded() const;
  [[nodiscard]] bool jobsAreWanted() const;
  void tick();
  void wakeDozingRegions();
  void adoptNeighboursWinners();
  void saveChanges(bool exiting);
  [[nodiscard]] std::vector<Session*> sessionsByHeat() const;
  void noteUse();
  void bequeathBudget();

  Context context_;
  StoreCache archive_;
  Throttle throttle_{context_};
  dispatch::Region* newestRegion_ = nullptr;
  std::map<dispatch::Region*, RegionRecord> regions_;
  std::vector<std::unique_ptr<Session>> sessions_;
  std::map<const dispatch::Shape*, Session*> sessionOf_;
  std::map<std::uint64_t, RunningJob> jobs_;
  std::uint64_t jobCount_ = 0;
  Nanoseconds nextTick_ = 0;
  Nanoseconds nextStoreLook_ = 0;
  std::size_t lingerers_ = 0;
  Nanoseconds closedAt_ = 0;
  Nanoseconds exitDeadline_ = 0;
  /// Until ranks have compared their shapes, each assumes that all have the same.
  std::uint32_t rank_ = 0;
  std::uint32_t rankCount_ = 1;
};

} // namespace loopswap::engine
