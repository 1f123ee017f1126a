// The real dispatcher and engine in a simulated process. Time passes only as the test says, so
// every run is the same.
#pragma once

#include "runtime/engine/engine.h"
#include "runtime/engine/storage/preload.h"
#include "tests/runtime/fixture/region.h"

#include <map>

namespace loopswap::fixture {

inline constexpr double millisecond = 1e6;
inline constexpr double second = 1e9;

/// For a call with n = 1000; times are in proportion to n.
struct Schedule {
  std::string name;
  double ns = 0;
  double predictedNs = ns;
  std::string object = name; ///< Empty if it is illegal.
  double slowdownBesideWorker = 1;
};

class SimulatedProcess final : public dispatch::Host, jit::Compiler, jit::Linker {
public:
  /// The first schedule is the original; the planner proposes the others in their order.
  explicit SimulatedProcess(std::vector<Schedule> schedules, const engine::Settings& settings = {},
                            engine::NodeInfo node = {.cpu = "test", .processors = 2});

  /// Makes one call, checks its result, and returns what ran its last step.
  std::string call(std::int64_t n = 1000, std::int64_t yOffset = 100'000);
  /// Whether such a call would reach the runtime.
  [[nodiscard]] bool dispatches(std::int64_t n = 1000) const;
  /// Calls for this long, and returns what ran most of the last hundred calls.
  std::string runFor(double ns, std::int64_t n = 1000);
  void idle(double ns);
  /// What a real process does as it starts, unless its first call comes sooner.
  void preload();
  void exit();

  engine::Engine& engine() {
    engineStarted = true;
    return *engine_;
  }
  Schedule& schedule(const std::string& name);
  [[nodiscard]] double elapsedNs() const { return now_; }

  protocol::RegionDescriptor region = descriptor;
  protocol::RegionSlot& slot;
  /// The standard deviation of the logarithm of every time.
  double noise = 0;
  std::mt19937 random;
  /// If set, the hardware counts this many misses for each nanosecond.
  std::optional<double> missRate;
  bool computes = true;
  /// If above 0, variants take this long to find a side exit, and decline the call.
  double decliningNs = 0;
  int declinedCalls = 0;
  /// What a call takes longer if its counters are read, as they are outside a batch.
  double loneSampleNs = 0;
  /// Otherwise the application stands still for as long as the worker runs.
  bool hasIdleProcessor = true;
  /// The count of runnable threads says that there is none whenever the worker runs.
  bool miscountsBesideWorker = false;
  double workerNs = 0; ///< The processor time that it has used.
  bool engineStarted = false;
  /// Its guard has no ranges, as when nothing is known of an indirect access.
  bool assumesAnyOverlap = false;
  std::vector<protocol::RowRanges> rows; ///< Added to every guard.

  std::vector<protocol::Job> jobs;
  std::vector<std::string> complaints;
  std::map<std::string, int> runs;
  int liveCode = 0;
  /// All code calls `exp`. In the last to be linked, it is this; null is the one found by name.
  const void* linkedTo = nullptr;
  int waits = 0; ///< By callers, for the engine.
  [[nodiscard]] std::vector<std::string> compiled() const;

  double describeNs = 40 * millisecond;
  double proposeNs = 5 * millisecond;
  double compileNs = 60 * millisecond;

  dispatch::Nanoseconds now() noexcept override { return static_cast<dispatch::Nanoseconds>(now_); }
  dispatch::Nanoseconds threadTime() noexcept override {
    return now() - static_cast<dispatch::Nanoseconds>(offProcessorNs_);
  }
  dispatch::CounterSnapshot readCounters() noexcept override;
  std::optional<dispatch::Counts> countsSince(const dispatch::CounterSnapshot&) noexcept override;
  void wakeEngine() noexcept override { woken_ = engineStarted = true; }
  void wakeCallers() noexcept override { ++epoch_; }
  std::uint32_t engineEpoch() noexcept override { return epoch_; }
  void awaitEngine(std::uint32_t seen, dispatch::Nanoseconds timeout) noexcept override;
  StoreHint storeHint(const protocol::RegionDescriptor& stored) noexcept override;
  bool hasOtherThreads() noexcept override { return false; }
  void runParallel(const dispatch::ParallelLoop& /*loop*/) noexcept override { std::abort(); }

  /// What the linked code does.
  std::int32_t runVariant(std::size_t index, Word* frame, const protocol::VariantContext& context);

private:
  bool admits(bool /*urgent*/) override { return true; }
  void submit(protocol::Job job, const protocol::ShapeRequest& request) override;
  void forget(std::uint64_t /*shape*/) override {}
  std::vector<protocol::Reply> collect() override;
  double takeProcessorNs() override { return workerNs - std::exchange(takenNs_, workerNs); }
  void setSuspended(bool suspended) override { suspended_ = suspended; }
  [[nodiscard]] std::string breakdown() const override { return {}; }
  [[nodiscard]] std::string identity() const override { return "test"; }
  std::unique_ptr<jit::Code> link(std::span<const std::uint8_t> object, const std::string& name,
                                  std::span<const protocol::MathFunction> functions) override;

  protocol::Reply answer(const protocol::Job& job, const protocol::ShapeRequest& request);
  [[nodiscard]] double nextEngineTime() const;
  void pass(double ns);
  void advanceTo(double time);
  void run(const Schedule& ran, double steps);

  std::vector<Schedule> schedules_;
  bool countersWereRead_ = false; ///< Since the last call ran.
  engine::Config config_;
  double now_ = 0;
  double offProcessorNs_ = 0;
  double lastStep_ = 0;
  bool woken_ = false;
  bool suspended_ = false;
  double takenNs_ = 0;
  std::uint32_t epoch_ = 0;
  std::multimap<double, protocol::Reply> replies_; ///< By when they arrive.
  std::string lastRan_;
  std::vector<std::uint32_t> data_ = std::vector<std::uint32_t>(200'000, 1);
  dispatch::Dispatcher dispatcher_;
  std::list<engine::PreloadedWinner> preloaded_;
  std::optional<engine::Engine> engine_;
};

} // namespace loopswap::fixture
