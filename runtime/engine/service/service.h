// The runtime of a real process. The Service puts together the dispatcher, the worker, the linker
// and the engine, runs the one thread that steps the engine, and sees them through fork and exit.
// The thread starts only when there is work for it, since a second thread slows stdio, malloc and
// shared_ptr for the rest of the run, and makes `unshare` fail.
#pragma once

#include "runtime/engine/engine.h"
#include "runtime/engine/process/process_host.h"
#include "runtime/engine/process/system_call_filters.h"
#include "runtime/engine/process/thread_placement.h"
#include "runtime/engine/storage/preload.h"
#include "runtime/jit/worker_client.h"

#include <pthread.h>

#include <mutex>

namespace loopswap::engine {

/// Writes "loopswap: TEXT" to descriptor 2, without touching the application's streams.
void complain(const std::string& text);

/// A service is never destroyed, since kernels may run until the process is gone.
class Service {
public:
  /// Throws std::bad_alloc.
  explicit Service(Config config);

  dispatch::Dispatcher& dispatcher() { return dispatcher_; }

  /// Call at each entry. It starts the thread if a signal handler had to put that off.
  void startIfOwed() noexcept {
    if (callsSinceStartWasOwed_.load(std::memory_order_relaxed) != 0) retryStart();
  }

  enum class Turn : std::uint8_t { Taken, Stopped, TimedOut };

  /// Runs `action` on the calling thread while the service thread is between steps.
  Turn withEngine(const std::function<void(Engine&)>& action);
  [[nodiscard]] bool engineWanted() const { return wanted_; }
  /// Call from an action. The listener runs on the service thread, which holds no lock meanwhile.
  void onSwap(std::function<void(const Swap&)> listener) { swapListener_ = std::move(listener); }

  /// Completes the trace and the store, and ends the worker and the thread. Variants stay in place.
  void stop();
  /// Lets the threads of parallel loops end, which makes those loops serial.
  void stopThreads() { host_.stopThreads(); }

  void beforeFork();
  void afterFork(bool inChild);

private:
  class StartingHost final : public ProcessHost {
  public:
    explicit StartingHost(Service& service) : ProcessHost(service.config_), service_(service) {}
    void wakeEngine() noexcept override;
    bool ensureEngine() noexcept override;

  private:
    Service& service_;
  };

  /// Never: it could not start, or the process is exiting or is a forked child.
  enum class Thread : std::uint8_t { NotStarted, Never, Starting, Started };

  [[nodiscard]] bool hasWorkAtExit();
  void startUnlessInHandler() noexcept;
  void retryStart() noexcept;
  void start() noexcept;
  void markStopped() noexcept;
  void run() noexcept;
  void serve(std::unique_lock<std::timed_mutex>& lock);
  void step(std::unique_lock<std::timed_mutex>& lock);
  void await(std::unique_lock<std::timed_mutex>& lock);
  Parts parts() { return {host_, dispatcher_, *worker_, *linker_, complain}; }
  void startEngine();
  void reportSwaps(std::unique_lock<std::timed_mutex>& lock);

  Config config_;
  StartingHost host_;
  dispatch::Dispatcher dispatcher_;
  Nanoseconds origin_ = host_.now();
  std::optional<std::uint32_t> rank_;
  std::uint32_t rankCount_;
  ThreadPlacement placement_;
  /// Copied at the start, since the application may change its environment at any time.
  std::vector<std::string> workerEnvironment_;
  pid_t process_ = getpid();
  int filtersAtLoad_ = systemCallFilterCount();
  std::atomic<Thread> threadState_ = Thread::NotStarted;
  std::atomic<std::uint32_t> callsSinceStartWasOwed_ = 0;
  std::atomic<std::uint64_t> blockedWhenPutOff_ = 0;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> stopped_ = false;
  std::atomic<bool> wanted_ = false; ///< The application has asked for the engine.

  /// Guards what follows. The service thread holds it except while it sleeps, so a fork that takes
  /// it never catches that thread inside the loader or LLVM.
  std::timed_mutex mutex_;
  std::optional<jit::WorkerClient> worker_;
  std::unique_ptr<jit::Linker> linker_;
  std::list<PreloadedWinner> preloaded_;
  std::optional<Engine> engine_;
  std::function<void(const Swap&)> swapListener_;
  pthread_t thread_{};
};

} // namespace loopswap::engine
