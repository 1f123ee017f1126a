#include "runtime/parallel/parallel.h"

#include "runtime/support/move_thread.h"
#include "runtime/support/signals_blocked.h"
#include "runtime/support/thread.h"

#include <tbb/blocked_range.h>
#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <chrono>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace {

constexpr std::chrono::milliseconds longestWaitForThreads(5);
constexpr std::chrono::milliseconds longestWaitForAffinity(50);
constexpr std::size_t leastStackBytes = std::size_t{2} << 20;
constexpr const char* noThreads = "no more threads can be started";

/// Not destroyed at exit: kernels may run in static destructors.
tbb::task_arena* arena = nullptr;
tbb::global_control* stackSize = nullptr;
/// One for each running loop, and one until `loopswap_parallel_stop`.
std::atomic<int> arenaReferences = 0;
std::atomic<bool> stopped = false;

bool acquireArena() {
  int references = stopped ? 0 : arenaReferences.load();
  while (references > 0 && !arenaReferences.compare_exchange_weak(references, references + 1)) {
  }
  return references > 0;
}

void releaseArena() {
  if (--arenaReferences == 0) delete arena;
}

/// What the helpers' chunks did to state that each thread has for itself.
struct ThreadEffects {
  std::atomic<int> error = 0;
  std::atomic<int> exceptions = 0;
};

void runChunks(const loopswap::dispatch::ParallelLoop& loop, ThreadEffects& effects,
               tbb::task_group_context& context) {
  // Whole grains, so that no chunk but the last ends in the middle of one.
  const std::int64_t grains = std::max<std::int64_t>((loop.end - loop.first) / loop.grain, 1);
  const pthread_t caller = pthread_self();
  const int processor = sched_getcpu();
  const auto runChunk = [&](const tbb::blocked_range<std::int64_t>& range) {
    // Some kernels wake a helper behind its caller, and leave it there for many calls.
    if (!pthread_equal(pthread_self(), caller) && sched_getcpu() == processor)
      loopswap::moveOff(processor, pthread_self());
    errno = 0;
    std::feclearexcept(FE_ALL_EXCEPT);
    const std::size_t thread = tbb::this_task_arena::current_thread_index();
    loop.body(loop.closure, loop.first + range.begin() * loop.grain,
              range.end() == grains ? loop.end : loop.first + range.end() * loop.grain,
              loop.scratch + thread * loop.scratchStride);
    if (errno != 0) effects.error = errno;
    if (const int raised = std::fetestexcept(FE_ALL_EXCEPT); (raised & ~effects.exceptions) != 0)
      effects.exceptions |= raised;
  };
  tbb::parallel_for(tbb::blocked_range<std::int64_t>(0, grains), runChunk, context);
}

/// As the helpers' own arithmetic would have. `feraiseexcept` puts some flags in the x87's word
/// instead, where they go off if the application later turns traps on.
void raiseFlags(int exceptions) {
#ifdef __x86_64__
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | exceptions);
#else
  std::feraiseexcept(exceptions);
#endif
}

/// TBB takes its limit from the main thread's affinity, once. An OpenMP runtime narrows that for a
/// moment as it starts.
void awaitMainThreadsProcessors(std::uint32_t threads) {
  const auto end = std::chrono::steady_clock::now() + longestWaitForAffinity;
  for (cpu_set_t allowed; sched_getaffinity(getpid(), sizeof allowed, &allowed) == 0 &&
                          std::cmp_less(CPU_COUNT(&allowed), threads) &&
                          std::chrono::steady_clock::now() < end;)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

/// Returns the size of its threads' stacks.
std::size_t leaveRoomForThreadLocals() {
  constexpr auto setting = tbb::global_control::thread_stack_size;
  const std::size_t needed = loopswap::stackBytesFor(leastStackBytes);
  if (needed > tbb::global_control::active_value(setting))
    stackSize = new tbb::global_control(setting, needed);
  return tbb::global_control::active_value(setting);
}

/// TBB's threads start each other, and end the process if that fails.
bool canStart(std::uint32_t count, std::size_t stackBytes) {
  std::mutex together;
  const auto wait = [](void* mutex) -> void* {
    const std::scoped_lock turn(*static_cast<std::mutex*>(mutex));
    return nullptr;
  };
  std::vector<pthread_t> threads;
  threads.reserve(count);
  try {
    const std::scoped_lock lock(together);
    while (threads.size() < count)
      threads.push_back(loopswap::startThread(stackBytes, wait, &together));
  } catch (const std::system_error&) { // NOLINT(bugprone-empty-catch): the count tells.
  }
  for (const pthread_t thread : threads) pthread_join(thread, nullptr);
  return threads.size() == count;
}

/// Keeps each thread busy until all have come, so that none is started later.
void startAllThreads(std::uint32_t threads) {
  const auto end = std::chrono::steady_clock::now() + longestWaitForThreads;
  std::atomic<std::uint32_t> present = 0;
  tbb::parallel_for(0U, threads, [&](std::uint32_t) {
    for (++present; present < threads && std::chrono::steady_clock::now() < end;)
      std::this_thread::yield();
  });
}

} // namespace

const char* loopswap_parallel_start(std::uint32_t wanted) noexcept try {
  awaitMainThreadsProcessors(wanted);
  // Asking for more than it allows makes TBB write to standard error.
  const auto threads = static_cast<std::uint32_t>(std::min<std::size_t>(
      wanted, tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism)));
  if (threads < 2)
    return "TBB allows no more: the main thread is bound to one processor, or the application "
           "has set that limit";
  if (!canStart(threads - 1, leaveRoomForThreadLocals())) return noThreads;
  // An application may handle faults in its arrays, to map them or to track writes.
  const loopswap::SignalsBlocked allBut({SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS});
  auto started = std::make_unique<tbb::task_arena>(static_cast<int>(threads));
  started->execute([&] { startAllThreads(threads); });
  arena = started.release();
  arenaReferences = 1;
  return nullptr;
} catch (const std::exception&) {
  return noThreads;
}

void loopswap_parallel_stop() noexcept {
  stopped = true;
  if (arena) releaseArena();
}

void loopswap_parallel_run(const loopswap::dispatch::ParallelLoop* loop) noexcept {
  if (!acquireArena()) {
    loop->body(loop->closure, loop->first, loop->end, loop->scratch);
    return;
  }
  const int errorBefore = errno;
  ThreadEffects effects;
  // The arena would otherwise impose the floating-point modes of the thread that made it.
  std::fenv_t environment;
  std::fegetenv(&environment);
  tbb::task_group_context context(tbb::task_group_context::isolated,
                                  tbb::task_group_context::fp_settings);
  arena->execute([&] { runChunks(*loop, effects, context); });
  releaseArena();
  std::fesetenv(&environment);
  raiseFlags(effects.exceptions);
  errno = effects.error != 0 ? effects.error.load() : errorBefore;
}
