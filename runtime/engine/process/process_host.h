// Everything that the engine asks of the operating system. ProcessHost gives dispatch::Host the
// real clocks, counters, wake-ups and threads. The other files each answer one question about the
// process, such as whether a processor is idle or a signal handler is running. Nothing in this
// folder knows of shapes or variants.
#pragma once

#include "runtime/counters/counters.h"
#include "runtime/dispatch/host.h"
#include "runtime/engine/config/config.h"
#include "runtime/store/store.h"
#include "runtime/support/descriptor.h"

#include <poll.h>

#include <atomic>

namespace loopswap::engine {

/// This host expects the engine to be running. The service's own host starts it on demand.
class ProcessHost : public dispatch::Host {
public:
  explicit ProcessHost(const Config& config);

  dispatch::Nanoseconds now() noexcept override;
  dispatch::Nanoseconds threadTime() noexcept override;
  dispatch::CounterSnapshot readCounters() noexcept override;
  std::optional<dispatch::Counts>
  countsSince(const dispatch::CounterSnapshot& before) noexcept override;
  void wakeEngine() noexcept override;
  void wakeCallers() noexcept override;
  std::uint32_t engineEpoch() noexcept override { return epoch_.load(); }
  void awaitEngine(std::uint32_t seen, dispatch::Nanoseconds timeout) noexcept override;
  StoreHint storeHint(const protocol::RegionDescriptor& region) noexcept override;
  bool hasOtherThreads() noexcept override;
  void runParallel(const dispatch::ParallelLoop& loop) noexcept override;

  /// Call before the engine's thread starts: growing the table of descriptors takes milliseconds
  /// once there is a second thread.
  void makeWakeDescriptor();
  /// For the engine: returns after `wakeEngine`, when `worker` is ready, or after `timeout`.
  void sleep(pollfd worker, dispatch::Nanoseconds timeout);
  /// Until this is called, nothing is counted.
  const counters::Availability& startCounters() { return counters_.availability(); }
  /// Until this is called, parallel loops are serial. Throws std::runtime_error.
  void startThreads(const std::filesystem::path& module, std::uint32_t threads);
  void stopThreads();
  /// In a forked child, which has no engine and no threads.
  void abandon();

private:
  using ParallelRun = void (*)(const dispatch::ParallelLoop*) noexcept;

  enum class EngineState : std::uint32_t { Awake, Called, OnFutex, InPoll };

  std::atomic<EngineState> engine_ = EngineState::Awake; ///< A futex.
  /// Writing to this ends a `poll`. The engine replaces it if the application closes it, so callers
  /// use only its number.
  Descriptor wakeDescriptor_;
  std::atomic<int> wakeNumber_ = -1;
  std::atomic<std::uint32_t> epoch_ = 0; ///< A futex.
  counters::Counters counters_;
  std::uint64_t blockedAtStart_; ///< Signals, a bit for each.
  std::optional<store::Store> store_;
  std::atomic<ParallelRun> parallelRun_ = nullptr;
  std::atomic<void (*)() noexcept> parallelStop_ = nullptr;
  std::atomic<int (*)()> ompInParallel_ = nullptr;
};

} // namespace loopswap::engine
