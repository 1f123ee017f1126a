#include "runtime/engine/process/process_host.h"

#include "runtime/engine/process/count_helpers.h"
#include "runtime/engine/process/signal_context.h"
#include "runtime/libc/process.h"
#include "runtime/parallel/parallel.h"
#include "runtime/support/keep_errno.h"

#include <dlfcn.h>
#include <linux/futex.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <bit>
#include <climits>

namespace loopswap::engine {
namespace {

using dispatch::Nanoseconds;

constexpr Nanoseconds second = 1'000'000'000;

Nanoseconds read(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * second + time.tv_nsec;
}

template <class Function> Function find(void* library, const char* name) {
  return reinterpret_cast<Function>(dlsym(library, name));
}

} // namespace

ProcessHost::ProcessHost(const Config& config)
    : counters_(config.counterEvents), blockedAtStart_(blockedSignals()) {
  if (!config.store.empty()) store_.emplace(config.store);
}

void ProcessHost::makeWakeDescriptor() {
  wakeDescriptor_ = {};
  wakeDescriptor_ = Descriptor(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  wakeNumber_ = wakeDescriptor_.get();
}

void ProcessHost::sleep(pollfd worker, Nanoseconds timeout) {
  const timespec limit{timeout / second, timeout % second};
  const EngineState asleep = worker.fd < 0 ? EngineState::OnFutex : EngineState::InPoll;
  if (asleep == EngineState::InPoll && wakeDescriptor_.get() < 0) makeWakeDescriptor();
  if (EngineState awake = EngineState::Awake; engine_.compare_exchange_strong(awake, asleep)) {
    std::array watched{pollfd{.fd = wakeNumber_, .events = POLLIN}, worker};
    if (asleep == EngineState::OnFutex)
      syscall(SYS_futex, &engine_, FUTEX_WAIT_PRIVATE, asleep, &limit, nullptr, 0);
    else
      ppoll(watched.data(), watched.size(), &limit, nullptr);
    if (eventfd_t wakeUps = 0; watched[0].revents != 0)
      eventfd_read(wakeDescriptor_.get(), &wakeUps);
  }
  engine_.exchange(EngineState::Awake);
}

Nanoseconds ProcessHost::now() noexcept { return read(CLOCK_MONOTONIC); }
Nanoseconds ProcessHost::threadTime() noexcept { return read(CLOCK_THREAD_CPUTIME_ID); }

dispatch::CounterSnapshot ProcessHost::readCounters() noexcept {
  return std::bit_cast<dispatch::CounterSnapshot>(counters_.begin());
}

std::optional<dispatch::Counts>
ProcessHost::countsSince(const dispatch::CounterSnapshot& before) noexcept {
  return counters_.end(std::bit_cast<counters::Reading>(before));
}

// Raw system calls, since the library's wrappers are points where a thread can be cancelled.
void ProcessHost::wakeEngine() noexcept {
  const KeepErrno keep;
  const std::uint64_t one = 1;
  const EngineState was = engine_.exchange(EngineState::Called);
  if (was == EngineState::OnFutex)
    syscall(SYS_futex, &engine_, FUTEX_WAKE_PRIVATE, 1, nullptr, nullptr, 0);
  if (const int descriptor = wakeNumber_;
      was == EngineState::InPoll && Descriptor::isOurs(descriptor))
    syscall(SYS_write, descriptor, &one, sizeof one);
}

void ProcessHost::wakeCallers() noexcept {
  const KeepErrno keep;
  ++epoch_;
  syscall(SYS_futex, &epoch_, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr, nullptr, 0);
}

void ProcessHost::awaitEngine(std::uint32_t seen, Nanoseconds timeout) noexcept {
  const KeepErrno keep;
  const timespec limit{timeout / second, timeout % second};
  syscall(SYS_futex, &epoch_, FUTEX_WAIT_PRIVATE, seen, &limit, nullptr, 0);
}

StoreHint ProcessHost::storeHint(const protocol::RegionDescriptor& region) noexcept {
  const KeepErrno keep;
  return store_ ? store_->hintFor(region) : StoreHint();
}

bool ProcessHost::hasOtherThreads() noexcept {
  const KeepErrno keep;
  // The directory has a link for each thread, and the usual two.
  struct stat tasks{};
  return stat("/proc/self/task", &tasks) != 0 || tasks.st_nlink != 2 + 2;
}

void ProcessHost::runParallel(const dispatch::ParallelLoop& loop) noexcept {
  const ParallelRun run = parallelRun_.load();
  const auto inOpenMp = ompInParallel_.load();
  // A handler blocks its signal. It may have interrupted malloc, which TBB calls.
  const auto mayBeInHandler = [this] { return (blockedSignals() & ~blockedAtStart_) != 0; };
  if (run && loop.end - loop.first >= 2 * loop.grain && !(inOpenMp && inOpenMp()) &&
      !mayBeInHandler())
    runCountingHelpers(counters_, loop, run);
  else
    loop.body(loop.closure, loop.first, loop.end, loop.scratch);
}

void ProcessHost::startThreads(const std::filesystem::path& module, std::uint32_t threads) {
  if (!libc::allocatorIsThreadSafe())
    throw std::runtime_error("TBB would call the program's own malloc from other threads");
  void* library = dlopen(module.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library) throw std::runtime_error(dlerror());
  const auto start = find<decltype(&loopswap_parallel_start)>(library, "loopswap_parallel_start");
  if (!start) throw std::runtime_error(dlerror());
  if (const char* problem = start(threads)) throw std::runtime_error(problem);
  ompInParallel_ = find<int (*)()>(RTLD_DEFAULT, "omp_in_parallel");
  parallelRun_ = find<ParallelRun>(library, "loopswap_parallel_run");
  parallelStop_ = find<decltype(&loopswap_parallel_stop)>(library, "loopswap_parallel_stop");
}

void ProcessHost::stopThreads() {
  if (const auto stop = parallelStop_.exchange(nullptr)) stop();
}

void ProcessHost::abandon() {
  engine_ = EngineState::Called;
  parallelRun_ = nullptr;
  parallelStop_ = nullptr;
  wakeDescriptor_ = {};
}

} // namespace loopswap::engine
