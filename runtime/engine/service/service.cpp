#include "runtime/engine/service/service.h"

#include "runtime/engine/process/contain_failures.h"
#include "runtime/engine/process/process_info.h"
#include "runtime/engine/process/processor_load.h"
#include "runtime/engine/process/signal_context.h"
#include "runtime/libc/process.h"
#include "runtime/store/store.h"
#include "runtime/support/keep_errno.h"
#include "runtime/support/report_without_memory.h"
#include "runtime/support/signals_blocked.h"
#include "runtime/support/thread.h"

#include <bit>
#include <cfenv>
#include <csignal>
#include <thread>

namespace loopswap::engine {
namespace {

using namespace std::chrono_literals;

constexpr Nanoseconds exitWaitNs = longestTracedExitNs + 5'000'000'000;
/// The service thread may be waiting for the dynamic loader, whose lock a caller may hold.
constexpr auto longestTurnWait = 5s;
/// The usual size, since the application's callbacks run on it.
constexpr std::size_t usableStackBytes = std::size_t{8} << 20;

/// Several threads may be forking at once.
[[gnu::tls_model("initial-exec")]] thread_local bool lockedForFork = false;

jit::WorkerOptions workerOptions(const Config& config, std::vector<std::string> environment,
                                 bool isRank) {
  const std::filesystem::path program =
      config.worker.empty() ? findCompanion("loopswap-worker", "../tools/worker") : config.worker;
  jit::WorkerOptions options{.spawn = {{program, "serve"}, std::move(environment)}};
  if (std::error_code error; !config.dump.empty()) {
    std::filesystem::create_directories(config.dump, error);
    options.spawn.log = config.dump / "worker.log";
  }
  if (isRank) {
    options.nodeLimit = std::max(4U, std::thread::hardware_concurrency() / 8);
    options.idleLimit = 500ms;
  }
  return options;
}

/// Frozen mode is for timings that repeat, so a first call should not have to wait for its winner.
bool preloadsAtOnce(const Config& config) {
  return config.mode == Mode::Frozen && allowsPreloading(config) &&
         !store::Store(config.store).usedBy(programPath()).empty() &&
         !libc::programChangesNamespaces();
}

void reportStop(const char* reason) { reportWithoutMemory("tuning has stopped", reason); }

} // namespace

// `dprintf` would allocate a buffer on the application's heap.
void complain(const std::string& text) {
  const std::string line = "loopswap: " + text + "\n";
  std::ignore = write(STDERR_FILENO, line.data(), line.size());
}

Service::Service(Config config)
    : config_(std::move(config)), host_(*this), dispatcher_(host_, dispatchOptionsFor(config_)),
      rank_(launcherRank()), rankCount_(launcherRankCount()),
      workerEnvironment_(workerEnvironment()) {
  // `pthread_create` calls the application's `calloc`. If a call of a region may come from the
  // middle of that allocator, no later moment is known to be safe.
  if (libc::allocatorMayCallRegions() || preloadsAtOnce(config_)) start();
}

bool Service::hasWorkAtExit() {
  const bool reportsCalls = dispatcher_.regions().newest() &&
                            (!config_.tracePattern.empty() || config_.mode == Mode::Verify);
  const bool storesCalls = !dispatcher_.channel().events().empty() && !config_.store.empty() &&
                           dispatcher_.channel().runIsLongEnough(host_.now());
  return reportsCalls || storesCalls || dispatcher_.regions().foreignAbi();
}

void Service::StartingHost::wakeEngine() noexcept {
  ProcessHost::wakeEngine();
  ensureEngine();
}

bool Service::StartingHost::ensureEngine() noexcept {
  if (service_.threadState_ == Thread::NotStarted) service_.startUnlessInHandler();
  return service_.threadState_ >= Thread::Starting;
}

// A handler may have interrupted `malloc` or the loader, both of which `pthread_create` enters.
void Service::startUnlessInHandler() noexcept {
  const KeepErrno keep;
  const bool putOff = threadState_ == Thread::NotStarted && mayBeInSignalHandler();
  if (std::uint32_t none = 0; putOff) {
    blockedWhenPutOff_ = blockedSignals();
    callsSinceStartWasOwed_.compare_exchange_strong(none, 1);
  } else {
    callsSinceStartWasOwed_ = 0;
    start();
  }
}

// A stack that cannot be walked, such as a coroutine's, may look like a handler's for good. So
// while the mask stays the same, the costly test is repeated ever more rarely.
void Service::retryStart() noexcept {
  if (std::has_single_bit(callsSinceStartWasOwed_.fetch_add(1, std::memory_order_relaxed)) ||
      blockedSignals() != blockedWhenPutOff_)
    startUnlessInHandler();
}

void Service::start() noexcept {
  // A child of vfork or of a raw clone gets here without the fork handlers having run.
  if (getpid() != process_) return;
  // The new thread inherits this mask. It also keeps a handler from waiting for the start that it
  // has interrupted.
  const SignalsBlocked blocked;
  if (Thread before = Thread::NotStarted;
      !threadState_.compare_exchange_strong(before, Thread::Starting))
    return;
  int cancellation = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
  const auto body = [](void* self) -> void* {
    static_cast<Service*>(self)->run();
    return nullptr;
  };
  try {
    // Such a filter may end the process for starting a thread or a worker.
    if (systemCallFilterCount() > filtersAtLoad_)
      throw std::runtime_error("the program has restricted its system calls");
    host_.makeWakeDescriptor();
    thread_ = startThread(stackBytesFor(usableStackBytes), body, this);
    placement_.applyTo(thread_);
    threadState_ = Thread::Started;
    host_.wakeCallers();
  } catch (const std::exception& error) {
    reportStop(error.what());
    threadState_ = Thread::Never;
    markStopped();
  }
  pthread_setcancelstate(cancellation, nullptr);
}

void Service::markStopped() noexcept {
  dispatcher_.channel().stop();
  stopped_ = true;
  host_.wakeCallers();
}

void Service::run() noexcept {
  // The worker and TBB's threads inherit this thread's placement, which its creator is still
  // setting.
  for (std::uint32_t epoch = host_.engineEpoch(); threadState_ == Thread::Starting;
       epoch = host_.engineEpoch())
    host_.awaitEngine(epoch, tickNs);
  pthread_setname_np(pthread_self(), "loopswap");
  std::fesetenv(FE_DFL_ENV);
  jit::terminateOnFatalErrors();
  std::unique_lock lock(mutex_);
  if (const char* failure = containFailures([&] { serve(lock); })) {
    reportStop(failure);
    if (!lock) lock.lock();
    if (worker_) worker_->kill();
  }
  markStopped();
}

void Service::serve(std::unique_lock<std::timed_mutex>& lock) {
  worker_.emplace(workerOptions(config_, std::move(workerEnvironment_), rank_.has_value()));
  linker_ = jit::makeOrcLinker(config_.symbols);
  // The call that started this thread may be waiting, so it comes before those yet to be made.
  if (!stopping_) step(lock);
  preloaded_ = preloadWinners(parts(), config_, programPath(), describeCpu, stopping_);
  while (!stopping_) {
    await(lock);
    if (!stopping_) step(lock);
  }
  if (!engine_ && hasWorkAtExit()) startEngine();
  if (!engine_) return;
  engine_->beginExit();
  while (!engine_->mayExit()) {
    await(lock);
    engine_->step();
  }
  worker_->dismiss();
  engine_->finishExit();
}

void Service::step(std::unique_lock<std::timed_mutex>& lock) {
  if (!engine_ &&
      (dispatcher_.regions().newest() || dispatcher_.regions().foreignAbi() || wanted_)) {
    startEngine();
    host_.wakeCallers();
  }
  if (!engine_) return;
  engine_->step();
  reportSwaps(lock);
}

void Service::await(std::unique_lock<std::timed_mutex>& lock) {
  const pollfd worker = worker_->interest();
  const Nanoseconds timeout = engine_ ? engine_->longestSleepNs() : tickNs;
  lock.unlock();
  host_.sleep(worker, timeout);
  lock.lock();
}

void Service::startEngine() {
  NodeInfo node{.cpu = describeCpu(),
                .processors = placement_.processors(),
                .rank = rank_,
                .program = programPath(),
                .rankCount = rankCount_};
  node.hasIdleProcessor = std::bind_front(&ProcessorLoad::hasIdleProcessor,
                                          ProcessorLoad(placement_.mask(), systemFileReader()));
  if (config_.hardwareCounters) {
    const counters::Availability& available = host_.startCounters();
    for (const counters::Meter& meter : available.meters) {
      node.counterNames.push_back(meter.level.empty() ? meter.name : meter.level);
      node.counterLevels.push_back(meter.level);
      if (meter.prefetches == counters::Prefetches::Included)
        node.levelsWithPrefetches.push_back(meter.level);
    }
    if (!available.problem.empty())
      node.counterProblem = available.problem + "; " + available.remedy;
    if (!available.problem.empty() && !config_.counterEvents.empty())
      complain("LOOPSWAP_COUNTERS=" + config_.counterEvents + ": " + node.counterProblem +
               " (the valid values are auto, simulated, off and lists of libpfm4 events)");
  }
  try {
    if (config_.threads > 1)
      host_.startThreads(findCompanion("libloopswap-parallel.so", "parallel"), config_.threads);
  } catch (const std::runtime_error& error) {
    complain(std::string("loops stay on one thread: ") + error.what());
  }
  engine_.emplace(parts(), config_, std::move(node), origin_);
}

void Service::reportSwaps(std::unique_lock<std::timed_mutex>& lock) {
  const std::vector<Swap> swaps = engine_->takeSwaps();
  if (swaps.empty() || !swapListener_) return;
  const auto listener = swapListener_;
  lock.unlock();
  for (const Swap& swap : swaps) runUncontained([&] { listener(swap); });
  lock.lock();
}

Service::Turn Service::withEngine(const std::function<void(Engine&)>& action) {
  const auto end = std::chrono::steady_clock::now() + longestTurnWait;
  while (true) {
    const std::uint32_t epoch = host_.engineEpoch();
    if (stopping_ || stopped_) return Turn::Stopped;
    std::unique_lock lock(mutex_, end);
    if (!lock) return Turn::TimedOut;
    if (stopped_) return Turn::Stopped;
    if (engine_) {
      action(*engine_);
      break;
    }
    // In a library's constructor, only this thread can load libpfm4.
    if (config_.hardwareCounters) host_.startCounters();
    // The engine is started by its own thread, whose affinity TBB's threads inherit.
    wanted_ = true;
    lock.unlock();
    // No function of the API may be called from a signal handler, so there is nothing to put off.
    start();
    if (threadState_ == Thread::NotStarted) return Turn::Stopped;
    host_.wakeEngine();
    host_.awaitEngine(epoch, tickNs);
  }
  host_.wakeEngine();
  return Turn::Taken;
}

void Service::stop() {
  // A child of vfork or of a raw clone gets here without the fork handlers having run.
  if (getpid() != process_ || stopping_.exchange(true)) return;
  if (threadState_ == Thread::NotStarted && hasWorkAtExit()) startUnlessInHandler();
  if (Thread before = Thread::NotStarted;
      threadState_.compare_exchange_strong(before, Thread::Never))
    markStopped();
  if (threadState_ == Thread::Started && pthread_equal(pthread_self(), thread_)) return;
  host_.wakeEngine();
  const Nanoseconds end = host_.now() + exitWaitNs;
  for (std::uint32_t epoch = host_.engineEpoch(); !stopped_ && host_.now() < end;
       epoch = host_.engineEpoch())
    if (!stopped_) host_.awaitEngine(epoch, tickNs);
  if (stopped_ && threadState_ == Thread::Started) pthread_join(thread_, nullptr);
}

void Service::beforeFork() { lockedForFork = !stopped_ && mutex_.try_lock_for(2s); }

void Service::afterFork(bool inChild) {
  if (inChild) host_.abandon();
  if (inChild && !stopped_) {
    stopping_ = stopped_ = true;
    threadState_ = Thread::Never;
    dispatcher_.channel().stop();
    if (worker_) worker_->abandon();
    if (engine_) engine_->abandon();
  }
  if (std::exchange(lockedForFork, false)) mutex_.unlock();
}

} // namespace loopswap::engine
