#include "runtime/parallel/parallel.h"

#include "runtime/move_thread.h"

#include <tbb/blocked_range.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <chrono>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace {

constexpr std::chrono::milliseconds longestGathering(5);

/// Not destroyed at exit: kernels may run in static destructors.
tbb::task_arena* arena = nullptr;
/// One for each running loop, and one until `loopswap_parallel_stop`.
std::atomic<int> arenaHolders = 0;
std::atomic<bool> stopped = false;

bool holdArena() {
  int holders = stopped ? 0 : arenaHolders.load();
  while (holders > 0 && !arenaHolders.compare_exchange_weak(holders, holders + 1)) {
  }
  return holders > 0;
}

void releaseArena() {
  if (--arenaHolders == 0) delete arena;
}

/// What the helpers' pieces did to state that each thread has for itself.
struct ThreadEffects {
  std::atomic<int> error = 0;
  std::atomic<int> exceptions = 0;
};

void runPieces(const loopswap::dispatch::ParallelLoop& loop, ThreadEffects& effects,
               tbb::task_group_context& context) {
  // Whole grains, so that no piece but the last ends in the middle of one.
  const std::int64_t grains = std::max<std::int64_t>((loop.end - loop.first) / loop.grain, 1);
  const pthread_t caller = pthread_self();
  const int processor = sched_getcpu();
  const auto piece = [&](const tbb::blocked_range<std::int64_t>& range) {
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
  tbb::parallel_for(tbb::blocked_range<std::int64_t>(0, grains), piece, context);
}

/// TBB's threads start each other, and end the process if that fails. Throws std::system_error.
void tryStarting(std::uint32_t count) {
  std::mutex together;
  std::vector<std::jthread> threads;
  const std::scoped_lock lock(together);
  while (threads.size() < count)
    threads.emplace_back([&] { const std::scoped_lock turn(together); });
}

/// Keeps each thread busy until all have come, so that none is started later.
void gather(std::uint32_t threads) {
  const auto end = std::chrono::steady_clock::now() + longestGathering;
  std::atomic<std::uint32_t> present = 0;
  tbb::parallel_for(0U, threads, [&](std::uint32_t) {
    for (++present; present < threads && std::chrono::steady_clock::now() < end;)
      std::this_thread::yield();
  });
}

} // namespace

bool loopswap_parallel_start(std::uint32_t threads) noexcept try {
  tryStarting(threads - 1);
  auto started = std::make_unique<tbb::task_arena>(static_cast<int>(threads));
  started->execute([&] { gather(threads); });
  arena = started.release();
  arenaHolders = 1;
  return true;
} catch (const std::exception&) {
  return false;
}

void loopswap_parallel_stop() noexcept {
  stopped = true;
  if (arena) releaseArena();
}

void loopswap_parallel_run(const loopswap::dispatch::ParallelLoop* loop) noexcept {
  if (!holdArena()) {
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
  arena->execute([&] { runPieces(*loop, effects, context); });
  releaseArena();
  std::fesetenv(&environment);
  std::feraiseexcept(effects.exceptions);
  errno = effects.error != 0 ? effects.error.load() : errorBefore;
}
